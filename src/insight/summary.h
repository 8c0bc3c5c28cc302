/* What a job used, as the object that `summary --json` prints. docs/commands.md lists its keys. */
#pragma once

#include "insight/analysis.h"
#include "recording/reader.h"

/* Each returns a new object. `end` is the end record or NULL; `losses` is taken over. */
json_t *summary_build(const struct snapshot *snapshot, const struct analysis *analysis,
                      const json_t *end, json_t *losses, const json_t *thresholds);
/* Of the samples that the reader has given to the analysis. */
json_t *summary_of_reader(const struct reader *reader, const struct analysis *analysis,
                          const char *path, const json_t *thresholds);
/* NULL on failure. */
json_t *summary_of_file(const char *path, const json_t *thresholds, struct error *why);
/* The totals of several summaries, which it keeps under "recordings"; or the only one. */
json_t *summary_combine(json_t *summaries, const json_t *thresholds);
