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
struct segment {
    struct reader *reader;
    int64_t start_us, end_us;
    double shift_s; /* from its own time to the axis, with idle time shown */
};

typedef ARRAY(struct segment) segment_list;

/* Samples on their way to becoming one row. */
struct pending_row {
    ARRAY(double) values, weights_s;
    double end_s, narrowest_s;
};

static void take_values(struct pending_row *pending, const struct tracer *tracer, double end_s)
{
    while (pending->values.count < tracer->values.count) {
        *ARRAY_ADD(pending->values) = NAN;
        *ARRAY_ADD(pending->weights_s) = 0;
    }
    double width_s = end_s - pending->end_s;
    for (size_t i = 0; i < tracer->values.count; i++) {
        double value = tracer->values.items[i], *mean = &pending->values.items[i],
               *weight_s = &pending->weights_s.items[i];
        if (isnan(value))
            continue;
        if (tracer->trace.columns.items[i].spans_interval && *weight_s > 0)
            value = (*mean * *weight_s + value * width_s) / (*weight_s + width_s);
        *mean = tracer->trace.columns.items[i].is_peak ? fmax(*mean, value) : value;
        *weight_s += width_s;
    }
    pending->end_s = end_s;
}

static void make_row(struct pending_row *pending, struct trace *trace, bool after_gap)
{
    trace_add(trace, pending->end_s, after_gap, pending->values.items);
    pending->values.count = pending->weights_s.count = 0;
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

static void add_bands_in_real_time(struct cell_trace *trace, const struct segment *segment)
{
    EACH (cell, reader_snapshot(segment->reader)->cells)
        if (cell->end_us > segment->start_us && cell->start_us < segment->end_us)
            add_band(trace, cell,
                     (double)max64(cell->start_us, segment->start_us) / 1e6 + segment->shift_s,
                     (double)min64(cell->end_us, segment->end_us) / 1e6 + segment->shift_s);
}

static void add_sample(struct cell_trace *trace, struct pending_row *pending,
                       const struct segment *segment, bool is_first)
{
    const struct snapshot *snapshot = reader_snapshot(segment->reader);
    const struct view *view = &trace->tracer.view;
    const struct cell *cell = cells_at(snapshot, snapshot->time_us);
    struct trace *rows = &trace->tracer.trace;
    if (trace->hides_idle && !cell_range_has(trace->range, cell))
        return;
    int64_t since_us = trace->hides_idle ? cell->start_us : segment->start_us;
    double width_s = (double)(snapshot->time_us - since_us) / 1e6;
    if (view->steps.samples > 1)
        width_s = fmin(width_s, view->steps.elapsed_s);
    double end_s = trace->hides_idle ? pending->end_s + width_s : view->time_s + segment->shift_s;
    end_s = fmax(end_s, pending->end_s);
    bool after_gap = view->steps.after_gap || (is_first && !trace->hides_idle);
    if (after_gap || !rows->rows.count) {
        if (pending->values.count)
            make_row(pending, rows, false);
        pending->end_s = view->steps.after_gap ? end_s : fmax(end_s - width_s, pending->end_s);
        take_values(pending, &trace->tracer, pending->end_s);
        make_row(pending, rows, after_gap);
    }
    if (trace->hides_idle)
        add_band(trace, cell, end_s - width_s, end_s);
    take_values(pending, &trace->tracer, end_s);
    if (end_s - trace_end_s(rows) >= pending->narrowest_s)
        make_row(pending, rows, false);
}

/* A line starts from the sample at the first cell's start, where there is one. */
static void add_first_point(struct cell_trace *trace, struct pending_row *pending,
                            const struct segment *segment)
{
    bool is_first = !trace->tracer.trace.rows.count;
    if (trace->hides_idle && !is_first)
        return;
    if (pending->values.count)
        make_row(pending, &trace->tracer.trace, false);
    if (!trace->hides_idle)
        pending->end_s = fmax(pending->end_s, (double)segment->start_us / 1e6 + segment->shift_s);
    take_values(pending, &trace->tracer, pending->end_s);
    make_row(pending, &trace->tracer.trace, !is_first);
}

static void read_segment(struct cell_trace *trace, struct pending_row *pending,
                         const struct segment *segment)
{
    const struct snapshot *snapshot = reader_snapshot(segment->reader);
    if (pending->values.count)
        make_row(pending, &trace->tracer.trace, false);
    tracer_start(&trace->tracer, snapshot, trace->level, trace->library);
    reader_skip_towards(segment->reader, segment->start_us);
    for (bool is_first = true;
         walk_next(segment->reader, &trace->tracer.view) && snapshot->time_us <= segment->end_us;) {
        tracer_advance(&trace->tracer, snapshot);
        if (snapshot->time_us == segment->start_us)
            add_first_point(trace, pending, segment);
        else if (snapshot->time_us > segment->start_us)
            add_sample(trace, pending, segment, is_first);
        is_first &= snapshot->time_us < segment->start_us;
    }
    if (!trace->hides_idle)
        add_bands_in_real_time(trace, segment);
}

static bool choose_span(const struct cell_trace *trace, struct segment *segment)
{
    const struct snapshot *snapshot = reader_snapshot(segment->reader);
    int64_t last_us = reader_last_time_us(segment->reader);
    segment->end_us = last_us;
    segment->start_us = (int64_t)fmax((double)last_us - trace->window_s * 1e6, 0);
    if (!(trace->window_s > 0) &&
        !cell_range_span(trace->range, snapshot, &segment->start_us, &segment->end_us))
        return false;
    if (segment->end_us == CELL_UNFINISHED)
        segment->end_us = last_us;
    return level_is_recorded(snapshot, trace->level);
}

static bool open_segments(struct cell_trace *trace, segment_list *segments, struct error *why)
{
    double origin_s = NAN;
    size_t count = trace->range->paths.count;
    for (size_t i = trace->window_s > 0 && count ? count - 1 : 0; i < count; i++) {
        struct segment segment = {.reader = reader_open(trace->range->paths.items[i], why)};
        if (!segment.reader)
            return false;
        if (!choose_span(trace, &segment)) {
            reader_close(segment.reader);
            continue;
        }
        const json_t *meta = reader_snapshot(segment.reader)->meta;
        double zero_s = fmax(json_number_at(meta, "start_monotonic_us"), 0) / 1e6;
        if (isnan(origin_s))
            origin_s = zero_s + (trace->window_s > 0 ? 0 : (double)segment.start_us / 1e6);
        segment.shift_s = zero_s - origin_s;
        *ARRAY_ADD(*segments) = segment;
    }
    return true;
}

static double narrowest_row_s(const struct cell_trace *trace, const segment_list *segments)
{
    double axis_s = 0, interval_s = INFINITY;
    EACH (segment, *segments) {
        const struct snapshot *snapshot = reader_snapshot(segment->reader);
        interval_s = fmin(interval_s, json_number_at(snapshot->meta, "interval_seconds"));
        if (!trace->hides_idle)
            axis_s = (double)segment->end_us / 1e6 + segment->shift_s - trace->from_s;
        EACH (cell, snapshot->cells)
            if (trace->hides_idle && cell_range_has(trace->range, cell))
                axis_s += (double)(min64(cell->end_us, segment->end_us) - cell->start_us) / 1e6;
    }
    return fmin(axis_s * NARROWEST_SHARE, interval_s / 2);
}

bool cell_trace_read(struct cell_trace *trace, struct error *why)
{
    segment_list segments = {0};
    bool sound = open_segments(trace, &segments, why);
    if (segments.count && trace->window_s > 0)
        trace->from_s = (double)segments.items->start_us / 1e6;
    struct pending_row pending = {.narrowest_s = narrowest_row_s(trace, &segments)};
    trace->tracer.trace.max_rows = MAX_ROWS;
    EACH (segment, segments) {
        if (sound)
            read_segment(trace, &pending, segment);
        reader_close(segment->reader);
    }
    /* What is left is too narrow to see, unless it is all there is. */
    if (pending.values.count && trace->tracer.trace.rows.count < 2)
        make_row(&pending, &trace->tracer.trace, false);
    free(pending.values.items);
    free(pending.weights_s.items);
    free(segments.items);
    return sound;
}

void cell_trace_free(struct cell_trace *trace)
{
    tracer_free(&trace->tracer);
    free(trace->bands.items);
}
