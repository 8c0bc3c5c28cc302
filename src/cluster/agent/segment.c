#include "cluster/agent/segment.h"

#include "base/clock.h"

struct segment *segment_open(struct async_thread *thread, const char *folder, char *name,
                             bool continues, const struct taken_seconds *taken)
{
    struct segment *segment = alloc_zeroed(1, sizeof *segment);
    *segment = (struct segment){
        .name = name, .continues = continues, .taken = taken, .opened_ns = clock_now_ns()};
    char *path = alloc_format("%s/%s", folder, segment->name);
    segment->writer = writer_open_later(thread, path);
    free(path);
    snapshot_init(&segment->copy);
    return segment;
}

static void copy_meta(struct segment *segment, const struct snapshot *source)
{
    segment->source_revision = source->meta_revision;
    json_t *meta = snapshot_edit_meta(&segment->copy);
    json_object_clear(meta);
    json_object_update(meta, source->meta); /* only its top level is changed here */
    json_object_set_new(meta, "agent",
                        json_pack("{s:b, s:O*}", "continues", segment->continues, "taken_seconds",
                                  segment->taken_at_start));
    json_int_t start_us = json_integer_value(json_object_get(meta, "start_monotonic_us"));
    json_object_set_new(meta, "start_monotonic_us", json_integer(start_us + segment->origin_us));
}

/* Each process would be a new series in the store. Jobs' files have their sums. */
static bool is_of_process(const struct series *series)
{
    return series->metric == METRIC_GPU_PROCESS_MEMORY ||
           series->metric == METRIC_GPU_PROCESS_UTILIZATION;
}

void segment_add(struct segment *segment, const struct snapshot *source)
{
    struct snapshot *copy = &segment->copy;
    if (!segment->samples && !json_object_get(source->meta, "job"))
        segment->origin_us = source->time_us;
    /* A step of the clock ends the file, which is dated by the clock as it was. */
    if (!segment->samples) {
        copy->start_epoch_us = source->start_epoch_us + segment->origin_us;
        segment->taken_at_start = taken_seconds_to_json(segment->taken, source);
    }
    if (segment->source_revision != source->meta_revision)
        copy_meta(segment, source);
    copy->index = segment->samples++;
    copy->time_us = source->time_us - segment->origin_us;
    snapshot_clear_values(copy);
    for (size_t id = 0; id < source->series.count; id++)
        if (!is_of_process(&source->series.items[id]))
            series_copier_copy(&segment->copier, source, id, copy);
    writer_add(segment->writer, copy);
}

bool segment_close(struct segment *segment, int64_t deadline_ns, struct file_rest *rest,
                   struct error *why)
{
    json_t *end = json_pack("{s:o*}", "job_ended", segment->job_ended ? json_true() : NULL);
    bool is_whole =
        async_file_close(writer_end(segment->writer, &segment->copy, end), deadline_ns, rest, why);
    json_decref(end);
    json_decref(segment->taken_at_start);
    snapshot_free(&segment->copy);
    series_copier_free(&segment->copier);
    free(segment->name);
    free(segment);
    return is_whole;
}
