/* Columns over time, reduced as they arrive to what a graph can show.
 * Each row keeps the least, the mean and the most of its samples, so spikes and gaps survive. */
#pragma once

#include "base/alloc.h"
#include "query/column.h"
#include "recording/reader.h"

#define TRACE_MAX_ROWS 800

struct trace_cell {
    double least, most, mean; /* NaN if no sample had a value */
    double weight_s;
};

struct trace_row {
    double begin_s, end_s;
    bool after_gap;
    struct trace_cell *cells; /* by column */
};

/* Zero is a valid empty trace. Add all columns before the first row. */
struct trace {
    ARRAY(struct column) columns;
    ARRAY(struct trace_row) rows;
    double row_width_s; /* 0 while each row is one sample */
};

/* Times must not fall. */
void trace_add(struct trace *trace, double time_s, bool after_gap, const double *values);
/* Reads the rest of a recording. */
void trace_from_recording(struct trace *trace, struct reader *reader, const char *level);
/* SIZE_MAX if there is no such column, or if it never has a value. */
size_t trace_find(const struct trace *trace, const char *name);
/* NaN if it never has a value. */
double trace_most(const struct trace *trace, size_t column);
double trace_end_s(const struct trace *trace);
void trace_free(struct trace *trace);
