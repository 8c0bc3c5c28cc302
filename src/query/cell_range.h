/* A run of a notebook's cells, over the recordings that its monitor made between restarts. */
#pragma once

#include "recording/reader.h"

struct cell_range {
    ARRAY(const char *) paths; /* oldest first */
    int64_t first, last;       /* cell indices; both belong to it */
};

static inline bool cell_range_has(const struct cell_range *range, const struct cell *cell)
{
    return cell && cell->index >= range->first && cell->index <= range->last;
}

/* When the range's cells in this recording start and end. False if it has none of them. */
bool cell_range_span(const struct cell_range *range, const struct snapshot *snapshot,
                     int64_t *start_us, int64_t *end_us);
