/* The link to the process that runs the collectors written in Python. It prints a line of JSON for
 * each reading: python/jobvitals/collectors/host.py. */
#pragma once

#include "collect/collector.h"

/* Puts what that process needs to know into our environment. */
void python_values_prepare(const struct collect_env *env);
/* Replaces `latest` with the last reading among the lines, if there is one. */
void python_values_take(json_t **latest, struct text lines);
/* Records its values unless it has expired, and notes its failures. False if there is no value. */
bool python_values_record(json_t *reading, int64_t now_ns, struct snapshot *out);
