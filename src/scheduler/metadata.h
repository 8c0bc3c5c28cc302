/* A scheduled job as JSON: the object that metadata and summaries have under its scheduler's key.
 */
#pragma once

#include "base/json.h"
#include "scheduler/scheduler.h"

/* False, with all zero, if the metadata names no scheduler's job. */
bool scheduled_job_from_metadata(struct scheduled_job *out, const json_t *meta);
/* A new object; null for plain processes. */
json_t *scheduled_job_to_json(const struct scheduled_job *job);
