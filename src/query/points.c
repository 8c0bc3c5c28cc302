#include "query/points.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/intern.h"

#define JITTER_S 0.002

/* All the series that have one name and labels, and what they amount to in the open second. */
struct slot {
    struct point_series series;
    size_t first_id;
    bool is_counter;
    double amount; /* a counter's growth, or a gauge's mean */
    double duration_s;
};

#define NOT_LOOKED_AT 0
#define NO_SLOT UINT32_MAX

struct points {
    struct origin origin; /* zero until it is needed */
    struct steps steps;
    int64_t second;
    struct intern names;        /* the metric, a NUL and the labels */
    ARRAY(struct slot *) slots; /* by the id of the name */
    ARRAY(uint32_t) places;     /* by series id: its slot, plus 1 */
};

struct points *points_new(void)
{
    struct points *points = alloc_zeroed(1, sizeof *points);
    points->second = INT64_MIN;
    return points;
}

static void put_label(struct buffer *out, size_t start, const char *name, const char *value)
{
    if (out->length > start)
        buffer_append_byte(out, ',');
    for (; *name; name++)
        buffer_append_byte(out, isalnum((unsigned char)*name) ? *name : '_');
    buffer_append(out, "=\"", 2);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, *value);
    }
    buffer_append_byte(out, '"');
}

struct label {
    char *name;
    const char *value;
};

static int compare_labels(const void *a, const void *b)
{
    const struct label *left = a, *right = b;
    int order = strcmp(left->name, right->name);
    return order ? order : strcmp(left->value, right->value);
}

static void put_own_labels(struct buffer *out, const struct series *series)
{
    ARRAY(struct label) labels = {0};
    for (char **label = series->labels; label && label[0] && label[1]; label += 2) {
        bool is_taken = text_is_among(text_of(label[0]), LABELS("job_id", "run"));
        *ARRAY_ADD(labels) =
            (struct label){alloc_format("%s%s", is_taken ? "exported_" : "", label[0]), label[1]};
    }
    ARRAY_SORT(labels, compare_labels);
    size_t start = out->length;
    EACH (label, labels) {
        put_label(out, start, label->name, label->value);
        free(label->name);
    }
    free(labels.items);
}

/* A board counts as the job's if one of its MIG instances does. */
static bool is_neighbours_gpu(const struct snapshot *snapshot, const struct series *series)
{
    const char *uuid = series_label(series, "uuid");
    const json_t *gpus = json_object_get(snapshot->meta, "gpus"), *own = NULL;
    for (size_t i = 0; uuid && !own && i < json_array_size(gpus); i++) {
        const char *described = json_string_at(json_array_get(gpus, i), "uuid");
        own = described && strcmp(described, uuid) == 0 ? json_array_get(gpus, i) : NULL;
    }
    bool is_board = !json_is_true(json_object_get(own, "is_instance"));
    for (size_t i = 0; own && i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        bool is_on_board = is_board && json_number_at(gpu, "index") == json_number_at(own, "index");
        if ((gpu == own || is_on_board) && json_number_at(gpu, "job_position") >= 0)
            return false;
    }
    return own;
}

static uint32_t add_slot(struct points *points, const struct snapshot *snapshot, size_t id)
{
    const struct series *series = &snapshot->series.items[id];
    if (!points->origin.host)
        origin_of(&points->origin, snapshot);
    bool is_counter = series->kind == METRIC_COUNTER;
    struct buffer name = {0};
    buffer_printf(&name, "%s%s", series->name, is_counter ? POINTS_RATE_SUFFIX : "");
    buffer_append_byte(&name, 0);
    size_t start = name.length;
    put_own_labels(&name, series);
    size_t own_bytes = name.length - start;
    if (*points->origin.job)
        put_label(&name, start, "job_id", points->origin.job);
    if (*points->origin.run)
        put_label(&name, start, "run", points->origin.run);
    uint32_t place = intern_add(&points->names, name.bytes, name.length);
    buffer_free(&name);
    if (place == points->slots.count) {
        char *kept = (char *)intern_get(&points->names, place);
        struct slot *slot = *ARRAY_ADD(points->slots) = alloc_zeroed(1, sizeof *slot);
        *slot =
            (struct slot){.series = {kept, kept + start, own_bytes, series->stacked,
                                     *points->origin.run && is_neighbours_gpu(snapshot, series)},
                          .first_id = id,
                          .is_counter = is_counter};
    }
    return points->slots.items[place]->is_counter == is_counter ? place + 1 : NO_SLOT;
}

/* These only feed a job's summary. A row each second would say nothing new. */
static bool is_bookkeeping(enum metric_id metric)
{
    return metric == METRIC_READING_TIME || metric == METRIC_COMMAND_START ||
           metric == METRIC_COMMAND_END || metric == METRIC_COMMAND_PROCESSES_PEAK;
}

/* NULL for a series that gives no points. */
static struct slot *slot_of(struct points *points, const struct snapshot *snapshot, size_t id)
{
    const struct series *series = &snapshot->series.items[id];
    if (!series->name || is_bookkeeping(series->metric))
        return NULL;
    if (id >= points->places.capacity)
        ARRAY_RESERVE(points->places, snapshot->series.count);
    uint32_t *place = &points->places.items[id];
    if (*place == NOT_LOOKED_AT)
        *place = add_slot(points, snapshot, id);
    return *place == NO_SLOT ? NULL : points->slots.items[*place - 1];
}

const struct point_series *points_series(struct points *points, const struct snapshot *snapshot,
                                         size_t id)
{
    const struct slot *slot = id < snapshot->series.count ? slot_of(points, snapshot, id) : NULL;
    return slot ? &slot->series : NULL;
}

second_span_list points_taken_spans(const struct snapshot *snapshot)
{
    const json_t *pairs =
        json_object_get(json_object_get(snapshot->meta, "agent"), "taken_seconds");
    second_span_list spans = {0};
    for (size_t i = 0; i < json_array_size(pairs) && i < POINTS_MOST_TAKEN_SPANS; i++) {
        const json_t *pair = json_array_get(pairs, i);
        struct second_span span = {json_integer_value(json_array_get(pair, 0)),
                                   json_integer_value(json_array_get(pair, 1))};
        if (span.from_s >= 0 && span.from_s < span.to_s && span.to_s <= UINT32_MAX)
            *ARRAY_ADD(spans) = span;
    }
    return spans;
}

double points_without_jitter(double duration_s)
{
    double whole_s = rint(duration_s);
    return whole_s >= 1 && fabs(duration_s - whole_s) < JITTER_S + 5e-7
               ? whole_s
               : rint(duration_s * 1e6) / 1e6;
}

/* False if the slot covers no time. */
static bool give_point(const struct slot *slot, int64_t second, point_list *out)
{
    double duration_s = slot->duration_s > 0 ? points_without_jitter(slot->duration_s) : 0;
    if (duration_s == 0)
        return false;
    double value = slot->is_counter ? slot->amount / duration_s : slot->amount;
    if (isfinite(value * duration_s))
        *ARRAY_ADD(*out) = (struct point){slot->first_id, second, value, duration_s};
    return true;
}

/* Growth over no time at all stays, and goes into the series' next point. */
void points_finish(struct points *points, point_list *out)
{
    EACH (slot, points->slots)
        if (give_point(*slot, points->second, out))
            (*slot)->amount = (*slot)->duration_s = 0;
}

void points_peek(const struct points *points, point_list *out)
{
    EACH (slot, points->slots)
        give_point(*slot, points->second, out);
}

static double gauge_duration_s(const struct points *points, const struct snapshot *snapshot)
{
    if (points->steps.samples > 1 && !points->steps.after_gap)
        return points->steps.elapsed_s;
    double interval_s = json_number_at(snapshot->meta, "interval_seconds");
    return interval_s > 0 ? interval_s : 1;
}

static void add_growth(struct slot *slot, const struct step *step)
{
    if (!slot || !isfinite(step->growth))
        return;
    slot->amount += step->growth;
    slot->duration_s += step->span_s > 0 ? step->span_s : 0;
}

/* In this form, the mean of one value or of equal ones is that very value. */
static void add_value(struct slot *slot, double value, double duration_s)
{
    if (!slot || !isfinite(value) || !(duration_s > 0))
        return;
    slot->duration_s += duration_s;
    slot->amount += (value - slot->amount) * (duration_s / slot->duration_s);
}

void points_add(struct points *points, const struct snapshot *snapshot, point_list *out)
{
    steps_advance(&points->steps, snapshot);
    int64_t second = points_second_at(snapshot->start_epoch_us, snapshot->time_us);
    if (second > points->second) {
        points_finish(points, out);
        points->second = second;
    }
    if (snapshot->index == 0 &&
        json_is_true(json_object_get(json_object_get(snapshot->meta, "agent"), "continues")))
        return;
    double duration_s = gauge_duration_s(points, snapshot);
    for (size_t id = 0; id < snapshot->series.count; id++) {
        const struct series *series = &snapshot->series.items[id];
        if (!series->present)
            continue;
        if (series->kind == METRIC_COUNTER)
            add_growth(slot_of(points, snapshot, id), &points->steps.of.items[id]);
        else
            add_value(slot_of(points, snapshot, id), series_value(series), duration_s);
    }
}

int64_t points_second(const struct points *points)
{
    return points->second;
}

void points_free(struct points *points)
{
    if (!points)
        return;
    origin_free(&points->origin);
    steps_free(&points->steps);
    intern_free(&points->names);
    EACH (slot, points->slots)
        free(*slot);
    free(points->slots.items);
    free(points->places.items);
    free(points);
}
