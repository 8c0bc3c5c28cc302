#include "sampler/helper_thread.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"

/* The rest of the ids are left to the collectors of the monitor itself. */
#define MAX_SERIES (SNAPSHOT_MAX_SERIES / 4 * 3)

void helper_thread_init(struct helper_thread *thread, const char *part_name)
{
    *thread = (struct helper_thread){.part_name = part_name ? alloc_string(part_name) : NULL,
                                     .known_since_ns = clock_now_ns()};
    snapshot_init(&thread->copy);
}

static bool is_same(const json_t *ours, const json_t *theirs)
{
    return json_equal(ours, theirs) ||
           json_equal(json_object_get(ours, "key"), json_object_get(theirs, "key"));
}

/* An item with a "key" replaces one of an earlier "generation". */
static bool append_missing(json_t *into, const json_t *from)
{
    bool has_changed = false;
    size_t i;
    const json_t *item;
    json_array_foreach (from, i, item) {
        size_t k = 0;
        while (k < json_array_size(into) && !is_same(json_array_get(into, k), item))
            k++;
        if (k == json_array_size(into))
            has_changed = json_array_append_new(into, json_deep_copy(item)) == 0;
        else if (json_number_at(item, "generation") >
                 json_number_at(json_array_get(into, k), "generation"))
            has_changed = json_array_set_new(into, k, json_deep_copy(item)) == 0;
    }
    return has_changed;
}

static bool add_missing(json_t *into, json_t *from)
{
    size_t count = json_object_size(into);
    json_object_update_missing(into, from);
    return json_object_size(into) > count;
}

void helper_thread_merge_meta(struct helper_thread *thread, struct snapshot *out)
{
    if (thread->merged_revision == thread->copy.meta_revision)
        return;
    thread->merged_revision = thread->copy.meta_revision;
    const char *key;
    json_t *theirs;
    json_object_foreach (thread->copy.meta, key, theirs) {
        json_t *ours = json_object_get(out->meta, key);
        if (!ours)
            json_object_set_new(snapshot_edit_meta(out), key, json_deep_copy(theirs));
        else if (json_is_array(ours) ? append_missing(ours, theirs) : add_missing(ours, theirs))
            snapshot_edit_meta(out);
    }
}

static void define_clock(struct helper_thread *thread, const char *collector, struct snapshot *out)
{
    char number[24];
    snprintf(number, sizeof number, "%zu", thread->latest.thread);
    thread->clock =
        snapshot_define(out, METRIC_READING_TIME, LABELS("collector", collector, "lane", number));
    thread->has_clock = true;
}

static void define_new_series(struct helper_thread *thread, const char *collector,
                              struct snapshot *out)
{
    while (thread->ids.count < thread->copy.series.count && out->series.count < MAX_SERIES) {
        const struct series *theirs = &thread->copy.series.items[thread->ids.count];
        bool is_counter = theirs->kind == METRIC_COUNTER;
        if (is_counter && !theirs->has_clock && !thread->has_clock)
            define_clock(thread, collector, out);
        struct metric metric = {.name = theirs->name,
                                .kind = theirs->kind,
                                .unit = theirs->unit,
                                .scale = theirs->scale};
        size_t id = *ARRAY_ADD(thread->ids) = out->series.count;
        struct series *ours =
            snapshot_define_at(out, id, &metric, (const char *const *)theirs->labels);
        ours->stacked = theirs->stacked;
        ours->has_clock = is_counter;
        ours->clock = theirs->has_clock ? thread->ids.items[theirs->clock]
                      : is_counter      ? thread->clock
                                        : 0;
    }
}

bool helper_thread_record(struct helper_thread *thread, const char *collector,
                          const struct tick *tick)
{
    struct snapshot *out = tick->out;
    define_new_series(thread, collector, out);
    bool any = false;
    for (size_t id = 0; id < thread->ids.count; id++) {
        if (thread->copy.series.items[id].present) {
            snapshot_set(out, thread->ids.items[id], thread->copy.series.items[id].value);
            any |= metric_is_measurement(thread->copy.series.items[id].metric);
        }
    }
    int64_t middle_ns = (thread->latest.began_ns + thread->latest.ended_ns) / 2 - tick->origin_ns;
    if (thread->has_clock)
        snapshot_set(
            out, thread->clock,
            llround((double)middle_ns / 1e9 / metric_catalogue[METRIC_READING_TIME].scale));
    return any;
}

void helper_thread_record_lost_gpu(const struct helper_thread *thread, const struct tick *tick)
{
    for (size_t id = 0; id < thread->ids.count; id++) {
        const struct series *series = &thread->copy.series.items[id];
        if (series->metric == METRIC_GPU_UP && series->present)
            snapshot_set(tick->out, thread->ids.items[id], 0);
    }
}

void helper_thread_free(struct helper_thread *thread)
{
    free(thread->part_name);
    free(thread->ids.items);
    snapshot_free(&thread->copy);
}
