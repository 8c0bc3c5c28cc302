#include "query/trace.h"

#include <math.h>
#include <string.h>

#include "query/view.h"

/* Gives a sample that spans no time a say in the mean. */
#define SMALLEST_WEIGHT_S 1e-9

static void merge_cell(struct trace_cell *into, const struct trace_cell *from)
{
    if (isnan(from->mean))
        return;
    if (isnan(into->mean)) {
        *into = *from;
        return;
    }
    into->least = fmin(into->least, from->least);
    into->most = fmax(into->most, from->most);
    into->weight_s += from->weight_s;
    into->mean += (from->mean - into->mean) * from->weight_s / into->weight_s;
}

/* Takes over the row's cells. A gap survives unless it is narrower than a row. */
static void append(struct trace *trace, struct trace_row row)
{
    struct trace_row *last = trace->rows.count ? &trace->rows.items[trace->rows.count - 1] : NULL;
    if (!last || trace->row_width_s == 0 || row.end_s - last->begin_s > trace->row_width_s) {
        *ARRAY_ADD(trace->rows) = row;
        return;
    }
    for (size_t i = 0; i < trace->columns.count; i++)
        merge_cell(&last->cells[i], &row.cells[i]);
    last->end_s = row.end_s;
    free(row.cells);
}

static void widen_rows(struct trace *trace)
{
    double duration_s = trace_end_s(trace) - trace->rows.items[0].begin_s;
    trace->row_width_s = fmax(1.5 * trace->row_width_s, 2.1 * duration_s / TRACE_MAX_ROWS + 1e-9);
    size_t count = trace->rows.count;
    trace->rows.count = 0;
    for (size_t i = 0; i < count; i++)
        append(trace, trace->rows.items[i]);
}

void trace_add(struct trace *trace, double time_s, bool after_gap, const double *values)
{
    bool follows = trace->rows.count && !after_gap;
    struct trace_row row = {.begin_s = follows ? trace_end_s(trace) : time_s,
                            .end_s = time_s,
                            .after_gap = after_gap,
                            .cells = alloc_zeroed(trace->columns.count, sizeof *row.cells)};
    for (size_t i = 0; i < trace->columns.count; i++) {
        /* A mean over a gap says nothing about any moment in it. */
        bool usable = isfinite(values[i]) && (follows || !trace->columns.items[i].spans_interval);
        double value = usable ? values[i] : NAN;
        row.cells[i] =
            (struct trace_cell){value, value, value, row.end_s - row.begin_s + SMALLEST_WEIGHT_S};
    }
    append(trace, row);
    while (trace->rows.count > TRACE_MAX_ROWS)
        widen_rows(trace);
}

void trace_from_recording(struct trace *trace, struct reader *reader, const char *level)
{
    const struct snapshot *snapshot = reader_snapshot(reader);
    struct view view;
    view_init(&view, snapshot, level);
    for (size_t i = 0; i < view.columns.count; i++)
        *ARRAY_ADD(trace->columns) = view.columns.items[i].column;
    double *values = alloc_zeroed(trace->columns.count, sizeof *values);
    while (reader_next(reader)) {
        view_advance(&view, snapshot);
        if (view.columns.count != trace->columns.count)
            break; /* the file has grown new series since it was opened */
        for (size_t i = 0; i < view.columns.count; i++)
            values[i] = view.columns.items[i].value;
        trace_add(trace, view.time_s, view.steps.after_gap, values);
    }
    free(values);
    view_free(&view);
}

size_t trace_find(const struct trace *trace, const char *name)
{
    for (size_t i = 0; i < trace->columns.count; i++)
        if (strcmp(trace->columns.items[i].name, name) == 0)
            return isnan(trace_most(trace, i)) ? SIZE_MAX : i;
    return SIZE_MAX;
}

double trace_most(const struct trace *trace, size_t column)
{
    double most = NAN;
    for (size_t i = 0; i < trace->rows.count; i++)
        most = fmax(most, trace->rows.items[i].cells[column].most);
    return most;
}

double trace_end_s(const struct trace *trace)
{
    return trace->rows.count ? trace->rows.items[trace->rows.count - 1].end_s : 0;
}

void trace_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->rows.count; i++)
        free(trace->rows.items[i].cells);
    free(trace->rows.items);
    free(trace->columns.items);
    *trace = (struct trace){0};
}
