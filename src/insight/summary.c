#include "insight/summary.h"

#include <math.h>
#include <string.h>

#include "insight/figures.h"
#include "insight/findings.h"
#include "insight/hot_functions.h"
#include "insight/top_commands.h"
#include "query/levels.h"

/* Under this much above the highest sample, the peak is as good as sampled. */
#define ESTIMATE_THRESHOLD 1.02

static json_t *copy_of_object(const json_t *from, const char *key)
{
    const json_t *member = json_object_get(from, key);
    return json_is_object(member) ? json_deep_copy(member) : json_object();
}

static double growth(const struct figures *figures, enum metric_id metric)
{
    return totals_sum_growth(figures->totals, figures->snapshot, metric, NULL);
}

static void put_limits(json_t *out, const json_t *meta)
{
    figure_copy(out, meta, "cpu_limit");
    figure_copy(out, meta, "cpu_limit_source");
    figure_copy(out, meta, "memory_limit_bytes");
    figure_copy(out, meta, "memory_limit_source");
}

static void put_counters(json_t *out, const struct figures *figures, const char *level)
{
    for (const struct derived *figure = derived_figures; figure < derived_figures + DERIVED_COUNT;
         figure++)
        if (figure->metric != METRIC_MEMORY_BANDWIDTH || strcmp(level, LEVEL_SYSTEM) == 0)
            figure_put(
                out, figure->summary_key,
                totals_derive(figures->totals, figures->snapshot, figure, LABELS("level", level)));
}

/* A job's counters start at zero, so their last values are its totals even after damage. */
static json_t *summarise_job_level(const struct figures *figures, const char *level,
                                   bool reaches_end)
{
    const char *const *labels = LABELS("level", level);
    const json_t *meta = level_meta(figures->snapshot, level);
    json_t *out = json_object();
    double cpu_s = figure_find(figures, METRIC_JOB_CPU, labels).last;
    double system_s = figure_find(figures, METRIC_JOB_CPU_SYSTEM, labels).last;
    system_s = system_s > cpu_s ? cpu_s : system_s;
    figure_put(out, "cpu_seconds", cpu_s);
    figure_put(out, "cpu_user_seconds", round((cpu_s - system_s) * 1e6) / 1e6);
    figure_put(out, "cpu_system_seconds", system_s);
    figure_put(out, "cpu_cores_mean", cpu_s / figures->wall_s);
    figure_put(out, "cpu_efficiency", cpu_s / figures->wall_s / json_number_at(meta, "cpu_limit"));

    struct total memory = figure_find(figures, METRIC_JOB_MEMORY, labels);
    double peak_bytes = figure_find(figures, METRIC_JOB_MEMORY_PEAK, labels).most;
    figure_put(out, "memory_peak_bytes", peak_bytes);
    json_object_set_new(out, "memory_peak_is_estimate",
                        json_boolean(peak_bytes > memory.most * ESTIMATE_THRESHOLD));
    figure_put(out, "memory_mean_bytes", round(memory.mean));
    figure_put(out, "memory_efficiency", peak_bytes / json_number_at(meta, "memory_limit_bytes"));
    figure_put(out, "page_cache_peak_bytes",
               figure_find(figures, METRIC_JOB_PAGE_CACHE, labels).most);
    figure_put(out, "io_read_bytes", figure_find(figures, METRIC_JOB_READ_BYTES, labels).last);
    figure_put(out, "io_write_bytes", figure_find(figures, METRIC_JOB_WRITE_BYTES, labels).last);
    figure_put(out, "processes_peak", figure_find(figures, METRIC_JOB_PROCESSES, labels).most);
    figure_put(out, "processes_at_end", figure_find(figures, METRIC_JOB_PROCESSES, labels).last);
    figure_put(out, "threads_peak", figure_find(figures, METRIC_JOB_THREADS, labels).most);
    figure_put(out, "cpu_throttled_seconds",
               figure_find(figures, METRIC_JOB_THROTTLED, labels).last);
    figure_put(out, "oom_kills", figure_find(figures, METRIC_JOB_OOM_KILLS, labels).last);
    put_counters(out, figures, level);
    put_limits(out, meta);
    figure_copy(out, meta, "cpu_source");
    figure_copy(out, meta, "memory_source");

    static const char *const bounded[] = {"cpu_seconds", "memory_peak_bytes", "io_read_bytes",
                                          "io_write_bytes"};
    json_t *lower_bounds = copy_of_object(meta, "lower_bounds");
    for (size_t i = 0; !reaches_end && i < COUNT_OF(bounded); i++)
        if (json_is_number(json_object_get(out, bounded[i])))
            json_object_set_new(lower_bounds, bounded[i],
                                json_string("the recording stops before the job's end"));
    json_object_set_new(out, "lower_bounds", lower_bounds);
    top_commands_add(out, figures->snapshot, figures->totals, level);
    return out;
}

static json_t *summarise_node(const struct figures *figures)
{
    double busy_s = 0, all_s = 0;
    EACH_SERIES (id, figures->snapshot, METRIC_NODE_CPU, NULL) {
        double time_s = fmax(totals_of_series(figures->totals, id).growth, 0);
        all_s += time_s;
        if (level_cpu_mode_is_busy(series_label(&figures->snapshot->series.items[id], "mode")))
            busy_s += time_s;
    }
    json_t *out = json_object();
    figure_put(out, "cpu_busy_ratio", all_s > 0 ? busy_s / all_s : NAN);
    figure_put(out, "memory_peak_bytes",
               figure_find(figures, METRIC_NODE_MEMORY_TOTAL, NULL).most -
                   figure_find(figures, METRIC_NODE_MEMORY_AVAILABLE, NULL).least);
    figure_put(out, "io_read_bytes", growth(figures, METRIC_DISK_READ_BYTES));
    figure_put(out, "io_write_bytes", growth(figures, METRIC_DISK_WRITE_BYTES));
    figure_put(out, "network_received_bytes", growth(figures, METRIC_NET_RECEIVE_BYTES));
    figure_put(out, "network_sent_bytes", growth(figures, METRIC_NET_TRANSMIT_BYTES));
    put_counters(out, figures, LEVEL_SYSTEM);
    put_limits(out, level_meta(figures->snapshot, LEVEL_SYSTEM));
    return out;
}

static void put_setting(json_t *out, const json_t *meta)
{
    const json_t *slurm = json_object_get(meta, "slurm");
    figure_copy(out, meta, "command");
    figure_copy(out, meta, "host");
    const char *node = json_string_at(slurm, "node") ? json_string_at(slurm, "node")
                                                     : json_string_at(meta, "host");
    json_object_set_new(out, "node", json_printable(node));
    figure_copy(out, meta, "mode");
    figure_copy(out, meta, "slurm");
}

/* What a level can miss, each of its phases can. */
static json_t *describe_phases(const json_t *summary, const struct course *course,
                               const struct snapshot *snapshot)
{
    const char *level = course->signals.view.level;
    const json_t *figures = json_object_get(json_object_get(summary, "levels"), level);
    return phases_describe(&course->phases,
                           json_object_get(level_meta(snapshot, level), "lower_bounds"),
                           figures_end_with_untimed_peak(summary, figures));
}

json_t *summary_build(const struct snapshot *snapshot, const struct analysis *analysis,
                      const json_t *end, json_t *losses, const json_t *thresholds)
{
    const struct totals *totals = &analysis->totals;
    bool sampled = totals->steps.samples > 0;
    struct figures figures = {snapshot, totals, sampled ? (double)snapshot->time_us / 1e6 : NAN};
    bool reaches_end = end && !(json_number_at(end, "samples") > (double)snapshot->index + 1);
    const char *job_level = level_of_job(snapshot);
    json_t *out = json_object(), *levels = json_object();
    put_setting(out, snapshot->meta);
    json_object_set_new(out, "level", json_string(job_level));
    figure_put(out, "start_time", sampled ? (double)snapshot->start_epoch_us / 1e6 : NAN);
    figure_put(out, "wall_seconds", figures.wall_s);
    figure_put(out, "time_efficiency",
               figures.wall_s /
                   json_number_at(json_object_get(json_object_get(out, "slurm"), "request"),
                                  "time_limit_seconds"));
    json_object_update_new(out, summarise_job_level(&figures, job_level, reaches_end));
    summary_add_gpus(out, &figures, job_level);
    summary_add_energy(out, &figures);

    for (const char *const *level = level_names; *level; level++)
        if (strcmp(*level, LEVEL_SYSTEM) == 0)
            json_object_set_new(levels, *level, summarise_node(&figures));
        else if (level_is_recorded(snapshot, *level))
            json_object_set_new(levels, *level, summarise_job_level(&figures, *level, reaches_end));
    json_object_set_new(out, "levels", levels);

    figure_put(out, "samples", (double)totals->steps.samples);
    figure_copy(out, snapshot->meta, "interval_seconds");
    json_object_set_new(out, "has_profile",
                        json_boolean(json_object_get(snapshot->meta, "profile")));
    json_object_set_new(out, "complete", json_boolean(end));
    json_object_set_new(out, "missing", losses);
    figure_copy(out, end, "exit_code");
    figure_copy(out, end, "signal");
    reasons_copy(out, snapshot->meta, REASONS_UNAVAILABLE);
    bool says_finished = json_object_get(end, "finished")
                             ? json_is_true(json_object_get(end, "finished"))
                             : json_number_at(end, "exit_code") == 0;
    json_object_set_new(out, "finished", json_boolean(reaches_end && says_finished));
    const struct course *course = analysis_choose_course(analysis, snapshot);
    json_object_set_new(out, "phases",
                        course ? describe_phases(out, course, snapshot) : json_array());
    findings_add(out, course, snapshot, thresholds);
    return out;
}

json_t *summary_of_reader(const struct reader *reader, const struct analysis *analysis,
                          const char *path, const json_t *thresholds)
{
    json_t *summary = summary_build(reader_snapshot(reader), analysis, reader_end(reader),
                                    reader_losses(reader), thresholds);
    json_object_set_new(summary, "file", json_printable(path));
    return summary;
}

json_t *summary_of_file(const char *path, const json_t *thresholds, struct error *why)
{
    struct reader *reader = reader_open(path, why);
    if (!reader)
        return NULL;
    struct analysis analysis = {0};
    while (reader_next(reader))
        analysis_add(&analysis, reader_snapshot(reader));
    json_t *summary = summary_of_reader(reader, &analysis, path, thresholds);
    struct flame flame;
    flame_init(&flame);
    struct error gone;
    if (json_object_get(reader_snapshot(reader)->meta, "profile"))
        flame_read_whole(&flame, path, &gone);
    json_object_set_new(summary, "profile",
                        hot_functions_describe(&flame, hot_functions_choose_kind(&flame)));
    flame_free(&flame);
    analysis_free(&analysis);
    reader_close(reader);
    return summary;
}
