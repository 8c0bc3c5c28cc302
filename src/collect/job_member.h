/* Whether a process is the job's, for collectors that get pids from a driver. */
#pragma once

#include "collect/collector.h"

bool job_has_member(const struct collect_env *env, pid_t pid);
