/* A summary as the object that `summary --json` prints. docs/commands.md lists its keys. */
#pragma once

#include "insight/summary.h"

/* A new object. */
json_t *summary_json(const struct summary *summary);
