#include "query/cell_range.h"

bool cell_range_span(const struct cell_range *range, const struct snapshot *snapshot,
                     int64_t *start_us, int64_t *end_us)
{
    bool has_any = false;
    EACH (cell, snapshot->cells) {
        if (!cell_range_has(range, cell))
            continue;
        if (!has_any)
            *start_us = cell->start_us;
        *end_us = cell->end_us;
        has_any = true;
    }
    return has_any;
}
