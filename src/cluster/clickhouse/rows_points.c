/* The rows of `samples` and `rollups`, and their marks in `stale_hours`. */
#include <math.h>

#include "base/array.h"
#include "cluster/clickhouse/rows.h"
#include "cluster/clickhouse/stale_hours.h"
#include "recording/wire.h"

/* Points wait so that they can be written series by series, which packs far better. */
#define MAX_WAITING 16000

struct rollup {
    double total, duration_s, least, most;
    uint32_t minute;
    uint8_t points;
    bool is_unsent;
};

/* The columns before `ts`. */
static void write_head(struct buffer *head, struct point_rows *rows,
                       const struct row_context *context, size_t id)
{
    const struct point_series *series = points_series(rows->points, context->snapshot, id);
    buffer_resize(head, 0);
    field_put_string(head, series->metric);
    field_put_string(head, context->origin.host);
    field_put_string(head, series->labels);
    field_put_string(head, series->is_neighbours ? "" : context->origin.job);
    buffer_append_byte(head, series->stacked);
}

static struct buffer *begin_row(struct row_context *context, enum table_id table,
                                const struct buffer *head, int64_t second)
{
    struct buffer *row = batch_row(context->batch, table);
    buffer_append(row, head->bytes, head->length);
    wire_put_fixed(row, second, 4);
    return row;
}

static void put_rollup(struct point_rows *rows, struct row_context *context,
                       const struct buffer *head, struct rollup *rollup)
{
    struct buffer *row = begin_row(context, TABLE_ROLLUPS, head, (int64_t)rollup->minute * 60);
    wire_put_fixed(row, context->origin.source, 8);
    wire_put_real(row, rollup->total);
    wire_put_real(row, rollup->duration_s);
    wire_put_real(row, rollup->least);
    wire_put_real(row, rollup->most);
    buffer_append_byte(row, rollup->points);
    rollup->is_unsent = false;
    if (!ARRAY_HAS(rows->hours, rollup->minute / 60))
        *ARRAY_ADD(rows->hours) = rollup->minute / 60;
}

static void roll_up(struct point_rows *rows, struct row_context *context, const struct buffer *head,
                    struct rollup *rollup, const struct point *point)
{
    uint32_t minute = (uint32_t)(point->second / 60);
    if (!rollup->points || rollup->minute != minute) {
        if (rollup->is_unsent)
            put_rollup(rows, context, head, rollup);
        *rollup = (struct rollup){.minute = minute, .least = point->value, .most = point->value};
    }
    rollup->total += point->value * point->duration_s;
    rollup->duration_s += point->duration_s;
    rollup->least = fmin(rollup->least, point->value);
    rollup->most = fmax(rollup->most, point->value);
    rollup->points++;
    rollup->is_unsent = point->second >= context->sent_before.second &&
                        point->second >= context->kept_from_s[RETENTION_OF_ROLLUPS];
}

/* A point must not replace an earlier file's. So it joins the others of its span in the span's free
 * second, where each row replaces the one before it. */
static const struct point *avoid_taken_seconds(struct point_rows *rows, const struct point *point)
{
    const struct second_span *taken =
        ARRAY_FIND(span, rows->taken, point->second >= span->from_s && point->second <= span->to_s);
    if (!taken)
        return point;
    ARRAY_RESERVE(rows->gathered, point->series + 1);
    struct point *all = &rows->gathered.items[point->series];
    if (all->second != taken->to_s)
        *all = (struct point){.second = taken->to_s};
    all->duration_s += point->duration_s;
    all->value += (point->value - all->value) * (point->duration_s / all->duration_s);
    return all;
}

static void put_point(struct point_rows *rows, struct row_context *context,
                      const struct buffer *head, const struct point *point)
{
    bool is_new = point->second >= context->sent_before.second;
    if (point->second < 0 || point->second > FIELD_LAST_SECOND) {
        context->counts.timeless += is_new;
        return;
    }
    roll_up(rows, context, head, &rows->rollups.items[point->series], point);
    point = avoid_taken_seconds(rows, point);
    if (!is_new)
        return;
    if (point->second < context->kept_from_s[RETENTION_OF_SAMPLES]) {
        context->counts.expired++;
        return;
    }
    struct buffer *row = begin_row(context, TABLE_SAMPLES, head, point->second);
    wire_put_real(row, point->value);
    wire_put_real(row, point->duration_s);
    context->counts.points++;
}

/* Links each series' waiting points into a list. Places count from 1, and 0 ends a list. */
static void write_waiting(struct point_rows *rows, struct row_context *context, bool with_open)
{
    size_t series_count = context->snapshot->series.count;
    uint32_t *first = alloc_zeroed(series_count + 1, sizeof *first);
    uint32_t *next = alloc_zeroed(rows->waiting.count + 1, sizeof *next);
    for (uint32_t place = (uint32_t)rows->waiting.count; place; place--) {
        size_t id = rows->waiting.items[place - 1].series;
        next[place] = first[id];
        first[id] = place;
    }
    ARRAY_RESERVE(rows->rollups, series_count);
    struct buffer head = {0};
    for (size_t id = 0; id < series_count; id++) {
        struct rollup *rollup = &rows->rollups.items[id];
        if (!first[id] && !(with_open && rollup->is_unsent))
            continue;
        write_head(&head, rows, context, id);
        for (uint32_t place = first[id]; place; place = next[place])
            put_point(rows, context, &head, &rows->waiting.items[place - 1]);
        if (with_open && rollup->is_unsent)
            put_rollup(rows, context, &head, rollup);
    }
    rows->waiting.count = 0;
    buffer_free(&head);
    free(first);
    free(next);
}

void point_rows_add(struct point_rows *rows, struct row_context *context)
{
    if (rows->waiting.count + context->snapshot->series.count > MAX_WAITING && rows->waiting.count)
        write_waiting(rows, context, false);
    if (points_second(rows->points) == INT64_MIN)
        rows->taken = points_taken_spans(context->snapshot);
    points_add(rows->points, context->snapshot, &rows->waiting);
    batch_note_time(context->batch, points_second(rows->points));
}

void rows_put_mark(struct batch *batch, const char *host, int64_t hour_s, uint64_t token,
                   int64_t marks)
{
    struct buffer *row = batch_row(batch, TABLE_STALE_HOURS);
    wire_put_fixed(row, hour_s, 4);
    field_put_string(row, host);
    wire_put_fixed(row, token, sizeof token);
    wire_put_fixed(row, marks, sizeof marks);
}

void point_rows_flush(struct point_rows *rows, struct row_context *context, bool is_end)
{
    if (is_end)
        points_finish(rows->points, &rows->waiting);
    write_waiting(rows, context, true);
    EACH (hour, rows->hours)
        rows_put_mark(context->batch, context->origin.host, (int64_t)*hour * SECONDS_PER_HOUR,
                      stale_hours_new_token(), 1);
    rows->hours.count = 0;
    free(rows->waiting.items);
    rows->waiting = (point_list){0};
}

void point_rows_free(struct point_rows *rows)
{
    points_free(rows->points);
    free(rows->waiting.items);
    free(rows->rollups.items);
    free(rows->hours.items);
    free(rows->taken.items);
    free(rows->gathered.items);
}
