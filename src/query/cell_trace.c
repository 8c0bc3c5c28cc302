#include "query/cell_trace.h"

#include <math.h>

#include "base/number.h"
#include "query/levels.h"
#include "query/walk.h"
#include "recording/cells.h"

#define MAX_ROWS 1500
/* A row narrower than this share of the axis cannot be seen, yet its rate would set the scale. */
#define NARROWEST_SHARE 0.005

/* A recording, and the part of it to draw. */
struct piece {
    struct reader *reader;
    int64_t start_us, end_us;
    double shift_s; /* from its own time to the axis, with idle time shown */
};

typedef ARRAY(struct piece) piece_list;

/* Samples on their way to becoming one row. */
struct sliver {
    ARRAY(double) values, weights_s;
    double end_s, narrowest_s;
};

static void take_values(struct sliver *sliver, const struct tracer *tracer, double end_s)
{
    while (sliver->values.count < tracer->values.count) {
        *ARRAY_ADD(sliver->values) = NAN;
        *ARRAY_ADD(sliver->weights_s) = 0;
    }
    double width_s = end_s - sliver->end_s;
    for (size_t i = 0; i < tracer->values.count; i++) {
        double value = tracer->values.items[i], *mean = &sliver->values.items[i],
               *weight_s = &sliver->weights_s.items[i];
        if (isnan(value))
            continue;
        if (tracer->trace.columns.items[i].spans_interval && *weight_s > 0)
            value = (*mean * *weight_s + value * width_s) / (*weight_s + width_s);
        *mean = tracer->trace.columns.items[i].is_peak ? fmax(*mean, value) : value;
        *weight_s += width_s;
    }
    sliver->end_s = end_s;
}

static void make_row(struct sliver *sliver, struct trace *trace, bool after_gap)
{
    trace_add(trace, sliver->end_s, after_gap, sliver->values.items);
    sliver->values.count = sliver->weights_s.count = 0;
}

static void add_band(struct cell_trace *trace, const struct cell *cell, double from_s, double to_s)
{
    struct cell_band *last =
        trace->bands.count ? &trace->bands.items[trace->bands.count - 1] : NULL;
    if (!last || last->index != cell->index)
        *(last = ARRAY_ADD(trace->bands)) = (struct cell_band){cell->index, from_s, to_s, false};
    last->to_s = to_s;
    last->is_unfinished = cell->end_us == CELL_UNFINISHED;
}

static void add_bands_in_real_time(struct cell_trace *trace, const struct piece *piece)
{
    EACH (cell, reader_snapshot(piece->reader)->cells)
        if (cell->end_us > piece->start_us && cell->start_us < piece->end_us)
            add_band(trace, cell,
                     (double)max64(cell->start_us, piece->start_us) / 1e6 + piece->shift_s,
                     (double)min64(cell->end_us, piece->end_us) / 1e6 + piece->shift_s);
}

static void add_sample(struct cell_trace *trace, struct sliver *sliver, const struct piece *piece,
                       bool is_first)
{
    const struct snapshot *snapshot = reader_snapshot(piece->reader);
    const struct view *view = &trace->tracer.view;
    const struct cell *cell = cells_at(snapshot, snapshot->time_us);
    struct trace *rows = &trace->tracer.trace;
    if (trace->hides_idle && !cell_range_has(trace->range, cell))
        return;
    int64_t since_us = trace->hides_idle ? cell->start_us : piece->start_us;
    double width_s = (double)(snapshot->time_us - since_us) / 1e6;
    if (view->steps.samples > 1)
        width_s = fmin(width_s, view->steps.elapsed_s);
    double end_s = trace->hides_idle ? sliver->end_s + width_s : view->time_s + piece->shift_s;
    end_s = fmax(end_s, sliver->end_s);
    bool after_gap = view->steps.after_gap || (is_first && !trace->hides_idle);
    if (after_gap || !rows->rows.count) {
        if (sliver->values.count)
            make_row(sliver, rows, false);
        sliver->end_s = view->steps.after_gap ? end_s : fmax(end_s - width_s, sliver->end_s);
        take_values(sliver, &trace->tracer, sliver->end_s);
        make_row(sliver, rows, after_gap);
    }
    if (trace->hides_idle)
        add_band(trace, cell, end_s - width_s, end_s);
    take_values(sliver, &trace->tracer, end_s);
    if (end_s - trace_end_s(rows) >= sliver->narrowest_s)
        make_row(sliver, rows, false);
}

/* A line starts from the sample at the first cell's start, where there is one. */
static void anchor(struct cell_trace *trace, struct sliver *sliver, const struct piece *piece)
{
    bool is_first = !trace->tracer.trace.rows.count;
    if (trace->hides_idle && !is_first)
        return;
    if (sliver->values.count)
        make_row(sliver, &trace->tracer.trace, false);
    if (!trace->hides_idle)
        sliver->end_s = fmax(sliver->end_s, (double)piece->start_us / 1e6 + piece->shift_s);
    take_values(sliver, &trace->tracer, sliver->end_s);
    make_row(sliver, &trace->tracer.trace, !is_first);
}

static void read_piece(struct cell_trace *trace, struct sliver *sliver, const struct piece *piece)
{
    const struct snapshot *snapshot = reader_snapshot(piece->reader);
    if (sliver->values.count)
        make_row(sliver, &trace->tracer.trace, false);
    tracer_switch(&trace->tracer, snapshot, trace->level, view_define_columns);
    reader_skip_towards(piece->reader, piece->start_us);
    for (bool is_first = true;
         walk_next(piece->reader, &trace->tracer.view) && snapshot->time_us <= piece->end_us;) {
        tracer_advance(&trace->tracer, snapshot);
        if (snapshot->time_us == piece->start_us)
            anchor(trace, sliver, piece);
        else if (snapshot->time_us > piece->start_us)
            add_sample(trace, sliver, piece, is_first);
        is_first &= snapshot->time_us < piece->start_us;
    }
    if (!trace->hides_idle)
        add_bands_in_real_time(trace, piece);
}

static bool choose_span(const struct cell_trace *trace, struct piece *piece)
{
    const struct snapshot *snapshot = reader_snapshot(piece->reader);
    int64_t last_us = reader_last_time_us(piece->reader);
    piece->end_us = last_us;
    piece->start_us = (int64_t)fmax((double)last_us - trace->window_s * 1e6, 0);
    if (!(trace->window_s > 0) &&
        !cell_range_span(trace->range, snapshot, &piece->start_us, &piece->end_us))
        return false;
    if (piece->end_us == CELL_UNFINISHED)
        piece->end_us = last_us;
    return level_is_recorded(snapshot, trace->level);
}

static bool open_pieces(struct cell_trace *trace, piece_list *pieces, struct error *why)
{
    double origin_s = NAN;
    size_t count = trace->range->paths.count;
    for (size_t i = trace->window_s > 0 && count ? count - 1 : 0; i < count; i++) {
        struct piece piece = {.reader = reader_open(trace->range->paths.items[i], why)};
        if (!piece.reader)
            return false;
        if (!choose_span(trace, &piece)) {
            reader_close(piece.reader);
            continue;
        }
        const json_t *meta = reader_snapshot(piece.reader)->meta;
        double zero_s = fmax(json_number_at(meta, "start_monotonic_us"), 0) / 1e6;
        if (isnan(origin_s))
            origin_s = zero_s + (trace->window_s > 0 ? 0 : (double)piece.start_us / 1e6);
        piece.shift_s = zero_s - origin_s;
        *ARRAY_ADD(*pieces) = piece;
    }
    return true;
}

static double narrowest_row_s(const struct cell_trace *trace, const piece_list *pieces)
{
    double axis_s = 0, interval_s = INFINITY;
    EACH (piece, *pieces) {
        const struct snapshot *snapshot = reader_snapshot(piece->reader);
        interval_s = fmin(interval_s, json_number_at(snapshot->meta, "interval_seconds"));
        if (!trace->hides_idle)
            axis_s = (double)piece->end_us / 1e6 + piece->shift_s - trace->from_s;
        EACH (cell, snapshot->cells)
            if (trace->hides_idle && cell_range_has(trace->range, cell))
                axis_s += (double)(min64(cell->end_us, piece->end_us) - cell->start_us) / 1e6;
    }
    return fmin(axis_s * NARROWEST_SHARE, interval_s / 2);
}

bool cell_trace_read(struct cell_trace *trace, struct error *why)
{
    piece_list pieces = {0};
    bool sound = open_pieces(trace, &pieces, why);
    if (pieces.count && trace->window_s > 0)
        trace->from_s = (double)pieces.items->start_us / 1e6;
    struct sliver sliver = {.narrowest_s = narrowest_row_s(trace, &pieces)};
    trace->tracer.trace.max_rows = MAX_ROWS;
    EACH (piece, pieces) {
        if (sound)
            read_piece(trace, &sliver, piece);
        reader_close(piece->reader);
    }
    /* What is left is too narrow to see, unless it is all there is. */
    if (sliver.values.count && trace->tracer.trace.rows.count < 2)
        make_row(&sliver, &trace->tracer.trace, false);
    free(sliver.values.items);
    free(sliver.weights_s.items);
    free(pieces.items);
    return sound;
}

void cell_trace_free(struct cell_trace *trace)
{
    tracer_free(&trace->tracer);
    free(trace->bands.items);
}
