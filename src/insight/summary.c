#include "insight/summary.h"

#include <math.h>
#include <string.h>

#include "insight/top_commands.h"
#include "query/levels.h"
#include "recording/reader.h"

/* Under this much above the highest sample, the peak is as good as sampled. */
#define ESTIMATE_THRESHOLD 1.02

struct source {
    const struct snapshot *snapshot;
    const struct totals *totals;
    double wall_s;
};

static void put(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_measure(value));
}

/* Null where the metadata lacks it. */
static void copy(json_t *object, const json_t *from, const char *key)
{
    const json_t *member = json_object_get(from, key);
    json_object_set_new(object, key, member ? json_deep_copy(member) : json_null());
}

static json_t *copy_of_object(const json_t *from, const char *key)
{
    const json_t *member = json_object_get(from, key);
    return json_is_object(member) ? json_deep_copy(member) : json_object();
}

static struct total find(const struct source *source, enum metric_id metric,
                         const char *const *labels)
{
    return totals_find(source->totals, source->snapshot, metric, labels);
}

static double growth(const struct source *source, enum metric_id metric)
{
    return totals_sum_growth(source->totals, source->snapshot, metric, NULL);
}

static void put_limits(json_t *out, const json_t *meta)
{
    copy(out, meta, "cpu_limit");
    copy(out, meta, "cpu_limit_source");
    copy(out, meta, "memory_limit_bytes");
    copy(out, meta, "memory_limit_source");
}

/* A job's counters start at zero, so their last values are its totals even after damage. */
static json_t *summarise_job_level(const struct source *source, const char *level, bool reaches_end)
{
    const char *const *labels = LABELS("level", level);
    const json_t *meta = level_meta(source->snapshot, level);
    json_t *out = json_object();
    double cpu_s = find(source, METRIC_JOB_CPU, labels).last;
    double system_s = find(source, METRIC_JOB_CPU_SYSTEM, labels).last;
    system_s = system_s > cpu_s ? cpu_s : system_s;
    put(out, "cpu_seconds", cpu_s);
    put(out, "cpu_user_seconds", round((cpu_s - system_s) * 1e6) / 1e6);
    put(out, "cpu_system_seconds", system_s);
    put(out, "cpu_cores_mean", cpu_s / source->wall_s);
    put(out, "cpu_efficiency", cpu_s / source->wall_s / json_number_at(meta, "cpu_limit"));

    struct total memory = find(source, METRIC_JOB_MEMORY, labels);
    double peak_bytes = find(source, METRIC_JOB_MEMORY_PEAK, labels).most;
    put(out, "memory_peak_bytes", peak_bytes);
    json_object_set_new(out, "memory_peak_is_estimate",
                        json_boolean(peak_bytes > memory.most * ESTIMATE_THRESHOLD));
    put(out, "memory_mean_bytes", round(memory.mean));
    put(out, "memory_efficiency", peak_bytes / json_number_at(meta, "memory_limit_bytes"));
    put(out, "page_cache_peak_bytes", find(source, METRIC_JOB_PAGE_CACHE, labels).most);
    put(out, "io_read_bytes", find(source, METRIC_JOB_READ_BYTES, labels).last);
    put(out, "io_write_bytes", find(source, METRIC_JOB_WRITE_BYTES, labels).last);
    put(out, "processes_peak", find(source, METRIC_JOB_PROCESSES, labels).most);
    put(out, "processes_at_end", find(source, METRIC_JOB_PROCESSES, labels).last);
    put(out, "threads_peak", find(source, METRIC_JOB_THREADS, labels).most);
    put_limits(out, meta);
    copy(out, meta, "cpu_source");
    copy(out, meta, "memory_source");

    static const char *const bounded[] = {"cpu_seconds", "memory_peak_bytes", "io_read_bytes",
                                          "io_write_bytes"};
    json_t *lower_bounds = copy_of_object(meta, "lower_bounds");
    for (size_t i = 0; !reaches_end && i < COUNT_OF(bounded); i++)
        if (json_is_number(json_object_get(out, bounded[i])))
            json_object_set_new(lower_bounds, bounded[i],
                                json_string("the recording stops before the job's end"));
    json_object_set_new(out, "lower_bounds", lower_bounds);
    top_commands_add(out, source->snapshot, source->totals, level);
    return out;
}

static json_t *summarise_node(const struct source *source)
{
    double busy_s = 0, all_s = 0;
    EACH_SERIES (id, source->snapshot, METRIC_NODE_CPU, NULL) {
        double time_s = fmax(totals_of_series(source->totals, id).growth, 0);
        all_s += time_s;
        if (level_cpu_mode_is_busy(series_label(&source->snapshot->series.items[id], "mode")))
            busy_s += time_s;
    }
    json_t *out = json_object();
    put(out, "cpu_busy_ratio", all_s > 0 ? busy_s / all_s : NAN);
    put(out, "memory_peak_bytes",
        find(source, METRIC_NODE_MEMORY_TOTAL, NULL).most -
            find(source, METRIC_NODE_MEMORY_AVAILABLE, NULL).least);
    put(out, "io_read_bytes", growth(source, METRIC_DISK_READ_BYTES));
    put(out, "io_write_bytes", growth(source, METRIC_DISK_WRITE_BYTES));
    put(out, "network_received_bytes", growth(source, METRIC_NET_RECEIVE_BYTES));
    put(out, "network_sent_bytes", growth(source, METRIC_NET_TRANSMIT_BYTES));
    put_limits(out, level_meta(source->snapshot, LEVEL_SYSTEM));
    return out;
}

static json_t *summarise_gpus(const struct source *source, const char *level)
{
    json_t *described = level_gpus(source->snapshot, level), *gpus = json_array();
    const json_t *gpu;
    size_t index;
    json_array_foreach (described, index, gpu) {
        const char *const *labels = LABELS("uuid", json_string_at(gpu, "uuid"));
        json_t *out = json_object();
        copy(out, gpu, "index");
        copy(out, gpu, "uuid");
        copy(out, gpu, "name");
        put(out, "utilization_mean", find(source, METRIC_GPU_UTILIZATION, labels).mean);
        put(out, "memory_peak_bytes", find(source, METRIC_GPU_MEMORY_USED, labels).most);
        put(out, "memory_total_bytes", find(source, METRIC_GPU_MEMORY_TOTAL, labels).most);
        json_array_append_new(gpus, out);
    }
    json_decref(described);
    return gpus;
}

json_t *summary_build(const struct snapshot *snapshot, const struct totals *totals,
                      const json_t *end, json_t *losses)
{
    bool sampled = totals->steps.samples > 0;
    struct source source = {snapshot, totals, sampled ? (double)snapshot->time_us / 1e6 : NAN};
    bool reaches_end = end && !(json_number_at(end, "samples") > (double)snapshot->index + 1);
    const char *job_level = level_of_job(snapshot);
    json_t *out = json_object(), *levels = json_object();
    copy(out, snapshot->meta, "command");
    copy(out, snapshot->meta, "host");
    copy(out, snapshot->meta, "mode");
    copy(out, snapshot->meta, "slurm");
    json_object_set_new(out, "level", json_string(job_level));
    put(out, "start_time", sampled ? (double)snapshot->start_epoch_us / 1e6 : NAN);
    put(out, "wall_seconds", source.wall_s);
    json_object_update_new(out, summarise_job_level(&source, job_level, reaches_end));
    json_object_set_new(out, "gpus", summarise_gpus(&source, job_level));

    for (const char *const *level = level_names; *level; level++)
        if (strcmp(*level, LEVEL_SYSTEM) == 0)
            json_object_set_new(levels, *level, summarise_node(&source));
        else if (level_is_recorded(snapshot, *level))
            json_object_set_new(levels, *level, summarise_job_level(&source, *level, reaches_end));
    json_object_set_new(out, "levels", levels);

    put(out, "samples", (double)totals->steps.samples);
    copy(out, snapshot->meta, "interval_seconds");
    json_object_set_new(out, "complete", json_boolean(end));
    json_object_set_new(out, "missing", losses);
    copy(out, end, "exit_code");
    copy(out, end, "signal");
    json_object_set_new(out, "unavailable", copy_of_object(snapshot->meta, "unavailable"));
    json_object_set_new(out, "findings", json_array());
    return out;
}

json_t *summary_of_file(const char *path, struct error *why)
{
    struct reader *reader = reader_open(path, why);
    if (!reader)
        return NULL;
    struct totals totals = {0};
    while (reader_next(reader))
        totals_add(&totals, reader_snapshot(reader));
    json_t *summary =
        summary_build(reader_snapshot(reader), &totals, reader_end(reader), reader_losses(reader));
    json_object_set_new(summary, "file", json_printable(path));
    totals_free(&totals);
    reader_close(reader);
    return summary;
}
