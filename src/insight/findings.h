/* Says what is wrong with a job, and what to ask for next time. docs/findings.md has the rules. */
#pragma once

#include "insight/analysis.h"

/* Adds "findings", "verdict" and "next_run" to a summary that has all its figures. `course` is NULL
 * without samples. */
void findings_add(json_t *summary, const struct course *course, const struct snapshot *snapshot,
                  const json_t *thresholds);
/* The same for the summary of several recordings, from theirs. */
void findings_combine(json_t *summary, const json_t *thresholds);
/* The one with this id in a list of findings, or NULL. */
const json_t *findings_find(const json_t *findings, const char *id);
