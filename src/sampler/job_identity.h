/* Says whose job a monitor records and, for plain processes, which. */
#pragma once

#include "base/json.h"
#include "collect/job_target.h"

/* A new object, for the metadata's `job`. */
json_t *job_identity_describe(const struct job_target *job);
