/* One level of a notebook's cells as a trace, with the place of each cell on its time axis. */
#pragma once

#include "query/cell_range.h"
#include "query/tracer.h"

struct cell_band {
    int64_t index;
    double from_s, to_s;
    bool is_unfinished;
};

struct cell_trace {
    /* Fill in these; the rest starts as zero. */
    const struct cell_range *range;
    const char *level;
    const struct library *library;
    bool hides_idle;
    double window_s; /* above 0: the latest seconds of the last recording, instead of the cells */

    struct tracer tracer;
    ARRAY(struct cell_band) bands;
    double from_s;
};

bool cell_trace_read(struct cell_trace *trace, struct error *why);
void cell_trace_free(struct cell_trace *trace);
