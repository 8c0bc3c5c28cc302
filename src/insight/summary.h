/* What a job used, as the object that `summary --json` prints. docs/commands.md lists its keys. */
#pragma once

#include "base/error.h"
#include "query/totals.h"

/* Each returns a new object. `end` is the end record or NULL; `losses` is taken over. */
json_t *summary_build(const struct snapshot *snapshot, const struct totals *totals,
                      const json_t *end, json_t *losses);
/* NULL on failure. */
json_t *summary_of_file(const char *path, struct error *why);
/* The totals of several summaries, which it keeps under "recordings". */
json_t *summary_combine(json_t *summaries);
