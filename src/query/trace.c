#include "query/trace.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/array.h"

/* Gives a sample that spans no time a say in the mean. */
#define SMALLEST_WEIGHT_S 1e-9

static const struct trace_cell no_value = {NAN, NAN, NAN, 0};

static inline void merge_cell(struct trace_cell *into, const struct trace_cell *from)
{
    if (isnan(from->mean))
        return;
    if (isnan(into->mean)) {
        *into = *from;
        return;
    }
    into->least = from->least < into->least ? from->least : into->least;
    into->most = from->most > into->most ? from->most : into->most;
    into->weight_s += from->weight_s;
    into->mean += (from->mean - into->mean) * from->weight_s / into->weight_s;
}

/* By its middle, which a tick's jitter does not move across a border. */
static double slot_of(const struct trace *trace, const struct trace_row *row)
{
    return floor((row->begin_s + row->end_s) / 2 / trace->row_width_s);
}

/* The last row, if this one belongs in it. */
static struct trace_row *find_row_to_join(const struct trace *trace, const struct trace_row *row)
{
    struct trace_row *last = trace->rows.count ? &trace->rows.items[trace->rows.count - 1] : NULL;
    bool is_apart = !last || trace->row_width_s == 0 ||
                    slot_of(trace, row) != slot_of(trace, last) ||
                    (row->after_gap && row->begin_s - last->end_s >= trace->shortest_gap_s);
    return is_apart ? NULL : last;
}

/* Takes over the row's cells. */
static void append(struct trace *trace, struct trace_row row)
{
    struct trace_row *last = find_row_to_join(trace, &row);
    if (!last) {
        *ARRAY_ADD(trace->rows) = row;
        return;
    }
    for (size_t i = 0; i < trace->columns.count; i++)
        merge_cell(&last->cells[i], &row.cells[i]);
    last->end_s = row.end_s;
    free(row.cells);
}

static void widen_rows(struct trace *trace, size_t max_rows)
{
    double covered_s = 0, shortest_s = INFINITY;
    size_t count = trace->rows.count, gaps = 0;
    for (size_t i = 1; i < count; i++) {
        const struct trace_row *row = &trace->rows.items[i];
        covered_s += row->end_s - row->begin_s;
        gaps += row->after_gap;
        if (row->after_gap)
            shortest_s = fmin(shortest_s, row->begin_s - row[-1].end_s);
    }
    if (gaps > max_rows / 4)
        trace->shortest_gap_s = 1.5 * fmax(shortest_s, trace->shortest_gap_s) + 1e-9;
    /* Doubling keeps old rows as wide as new ones, so that steady noise looks steady. */
    trace->row_width_s =
        2 * (trace->row_width_s > 0 ? trace->row_width_s
                                    : fmax(covered_s / fmax((double)(count - 1 - gaps), 1), 1e-6));
    trace->rows.count = 0;
    for (size_t i = 0; i < count; i++)
        append(trace, trace->rows.items[i]);
}

void trace_reduce(struct trace *trace, size_t max_rows)
{
    while (trace->rows.count > max_rows)
        widen_rows(trace, max_rows);
}

void trace_add_column(struct trace *trace, const struct column *column)
{
    EACH (row, trace->rows) {
        struct trace_cell *cells = alloc_zeroed(trace->columns.count + 1, sizeof *cells);
        memcpy(cells, row->cells, trace->columns.count * sizeof *cells);
        cells[trace->columns.count] = no_value;
        free(row->cells);
        row->cells = cells;
    }
    *ARRAY_ADD(trace->columns) = *column;
}

void trace_add(struct trace *trace, double time_s, bool after_gap, const double *values)
{
    bool follows = trace->rows.count && !after_gap;
    struct trace_row row = {
        .begin_s = follows ? trace_end_s(trace) : time_s, .end_s = time_s, .after_gap = after_gap};
    double weight_s = row.end_s - row.begin_s + SMALLEST_WEIGHT_S;
    size_t count = trace->columns.count;
    struct trace_row *into = find_row_to_join(trace, &row);
    if (!into) {
        row.cells = alloc_zeroed(count, sizeof *row.cells);
        for (size_t i = 0; i < count; i++)
            row.cells[i] = (struct trace_cell){NAN, NAN, NAN, weight_s};
        into = ARRAY_ADD(trace->rows);
        *into = row;
    }
    into->end_s = time_s;
    struct trace_cell *cells = into->cells;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        /* A mean over a gap says nothing about any moment in it. */
        if (isfinite(value) && (follows || !trace->columns.items[i].spans_interval))
            merge_cell(&cells[i], &(struct trace_cell){value, value, value, weight_s});
    }
    trace_reduce(trace, trace->max_rows ? trace->max_rows : TRACE_MAX_ROWS);
}

struct trace_cell trace_between(const struct trace *trace, size_t column, double begin_s,
                                double end_s)
{
    size_t first = ARRAY_FIRST_WHERE(row, trace->rows, row->end_s > begin_s);
    struct trace_cell all = no_value;
    for (size_t i = first; i < trace->rows.count && trace->rows.items[i].begin_s < end_s; i++) {
        const struct trace_row *row = &trace->rows.items[i];
        struct trace_cell cell = row->cells[column];
        cell.weight_s = fmin(end_s, row->end_s) - fmax(begin_s, row->begin_s) + SMALLEST_WEIGHT_S;
        merge_cell(&all, &cell);
    }
    return all;
}

size_t trace_find(const struct trace *trace, const char *name)
{
    for (size_t i = 0; i < trace->columns.count; i++)
        if (strcmp(trace->columns.items[i].name, name) == 0)
            return ARRAY_FIND(row, trace->rows, !isnan(row->cells[i].most)) ? i : SIZE_MAX;
    return SIZE_MAX;
}

double trace_end_s(const struct trace *trace)
{
    return trace->rows.count ? trace->rows.items[trace->rows.count - 1].end_s : 0;
}

void trace_free(struct trace *trace)
{
    EACH (row, trace->rows)
        free(row->cells);
    free(trace->rows.items);
    free(trace->columns.items);
    *trace = (struct trace){0};
}
