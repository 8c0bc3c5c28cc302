/* What a notebook's cells used, without the idle time between them. */
#pragma once

#include "query/cell_range.h"

/* A new object: "cells" has the totals of each, and the rest is of all together, with JUmPER's
 * means and tags. `tag_thresholds` has JUmPER's keys. NULL on failure. */
json_t *cell_use_describe(const struct cell_range *range, const char *level,
                          const json_t *tag_thresholds, struct error *why);
