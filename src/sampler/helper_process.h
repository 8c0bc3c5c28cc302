/* The inside of the helper process: a thread for each collector, or for each of its parts. */
#pragma once

#include "collect/collector.h"

/* Call in the new child. Answers requests on `fd` until the monitor closes it. */
_Noreturn void helper_process_run(int fd, const struct collect_env *env, collector_list collectors);
