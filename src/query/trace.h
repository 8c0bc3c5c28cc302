/* Columns over time, reduced as they arrive to what a graph can show.
 * Each row keeps the least, the mean and the most of its samples, so spikes and gaps survive. */
#pragma once

#include "base/alloc.h"
#include "query/column.h"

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

/* Zero is a valid empty trace. */
struct trace {
    ARRAY(struct column) columns;
    ARRAY(struct trace_row) rows;
    size_t max_rows;       /* 0 for TRACE_MAX_ROWS */
    double row_width_s;    /* 0 while each row is one sample */
    double shortest_gap_s; /* shorter ones are closed; 0 unless there were too many */
};

/* Rows that are there already have no value in it. */
void trace_add_column(struct trace *trace, const struct column *column);
/* Times must not fall. */
void trace_add(struct trace *trace, double time_s, bool after_gap, const double *values);
void trace_reduce(struct trace *trace, size_t max_rows);
/* What one column does between two times; NaN if nothing is known of them. */
struct trace_cell trace_between(const struct trace *trace, size_t column, double begin_s,
                                double end_s);
/* SIZE_MAX if there is no such column, or if it never has a value. */
size_t trace_find(const struct trace *trace, const char *name);
double trace_end_s(const struct trace *trace);
void trace_free(struct trace *trace);
