#include "insight/job_row.h"

#include <inttypes.h>

#include "insight/figures.h"
#include "insight/summary.h"
#include "query/points.h"

static json_t *first_string(const char *first, const char *second)
{
    return json_string(first && *first ? first : second ? second : "");
}

static void put_identity(json_t *row, const struct origin *origin, const json_t *meta)
{
    const json_t *job = json_object_get(meta, "job");
    const char *name = json_string_at(job, "name");
    json_object_set_new(row, "job", json_string(origin->job));
    json_object_set_new(row, "host", json_string(origin->host));
    json_int_t instance = json_integer_value(json_object_get(job, "instance"));
    json_object_set_new(row, "run",
                        instance && !*origin->run ? json_sprintf("%" JSON_INTEGER_FORMAT, instance)
                                                  : json_string(origin->run));
    json_object_set_new(row, "source", json_sprintf("%016" PRIx64, origin->source));
    json_object_set_new(row, "user",
                        first_string(json_string_at(job, "user"), json_string_at(meta, "user")));
    if (!name || !*name)
        name = json_string_at(json_object_get(meta, "slurm"), "job_name");
    json_object_set_new(row, "name", first_string(name, json_string_at(meta, "command")));
}

struct coverage {
    double known_s, busy_s;
};

static struct coverage cover(const struct figures *figures, const json_t *gpus,
                             enum metric_id metric)
{
    struct coverage sum = {0};
    const json_t *gpu;
    size_t index;
    json_array_foreach (gpus, index, gpu) {
        struct total total =
            figure_find(figures, metric, LABELS("uuid", json_string_at(gpu, "uuid")));
        sum.known_s += total.covered_s;
        sum.busy_s += total.covered_s > 0 ? total.mean * total.covered_s : 0;
    }
    return sum;
}

/* A MIG instance has its board's index, and stands in for the board. */
static size_t count_devices(const json_t *gpus)
{
    size_t count = 0, index, place;
    const json_t *gpu, *other;
    json_array_foreach (gpus, index, gpu) {
        bool is_split = false;
        json_array_foreach (gpus, place, other)
            is_split |= json_is_true(json_object_get(other, "is_instance")) &&
                        json_number_at(other, "index") == json_number_at(gpu, "index");
        count += !is_split || json_is_true(json_object_get(gpu, "is_instance"));
    }
    return count;
}

static void put_gpus(json_t *row, const struct figures *figures, const json_t *gpus)
{
    struct coverage kernels = cover(figures, gpus, METRIC_GPU_UTILIZATION);
    struct coverage multiprocessors = cover(figures, gpus, METRIC_GPU_SM_ACTIVITY);
    figure_put(row, "gpus", (double)count_devices(gpus));
    json_object_set_new(row, "gpu_name",
                        json_printable(json_string_at(json_array_get(gpus, 0), "name")));
    figure_put(row, "gpu_seconds", kernels.known_s);
    figure_put(row, "gpu_busy_seconds", kernels.busy_s);
    figure_put(row, "idle_gpu_seconds", fmax(kernels.known_s - kernels.busy_s, 0));
    figure_put(row, "sm_seconds", multiprocessors.known_s);
    figure_put(row, "sm_busy_seconds", multiprocessors.busy_s);
}

/* An agent also closes a job's file to start the next, and when it is stopped itself. */
static bool has_ended(const json_t *meta, const json_t *end)
{
    return json_object_get(meta, "agent") ? json_is_true(json_object_get(end, "job_ended"))
                                          : end != NULL;
}

json_t *job_row_build(const struct reader *reader, const struct analysis *analysis,
                      const json_t *thresholds)
{
    static const char *const copied[] = {"samples",           "exit_code",     "interval_seconds",
                                         "cpu_limit",         "wall_seconds",  "memory_limit_bytes",
                                         "cpu_seconds",       "io_read_bytes", "io_write_bytes",
                                         "memory_peak_bytes", "findings"};
    const struct snapshot *snapshot = reader_snapshot(reader);
    struct origin origin;
    origin_of(&origin, snapshot);
    if (!*origin.job || !analysis->totals.steps.samples) {
        origin_free(&origin);
        return NULL;
    }
    json_t *summary =
        summary_build(snapshot, analysis, reader_end(reader), json_array(), thresholds);
    json_t *row = json_object();
    put_identity(row, &origin, snapshot->meta);
    double start_s = (double)snapshot->first_start_epoch_us / 1e6;
    figure_put(row, "start", start_s);
    figure_put(row, "first", start_s + (double)snapshot->first_time_us / 1e6);
    figure_put(row, "last",
               (double)snapshot->start_epoch_us / 1e6 + (double)snapshot->time_us / 1e6);
    json_object_set_new(row, "ended", json_boolean(has_ended(snapshot->meta, reader_end(reader))));
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        figure_copy(row, summary, copied[i]);
    double idle_s = json_number_at(row, "cpu_limit") * json_number_at(row, "wall_seconds") -
                    json_number_at(row, "cpu_seconds");
    figure_put(row, "idle_core_seconds", idle_s < 0 ? 0 : idle_s);
    put_gpus(row, &(struct figures){snapshot, &analysis->totals, NAN},
             json_object_get(summary, "gpus"));
    json_decref(summary);
    origin_free(&origin);
    return row;
}
