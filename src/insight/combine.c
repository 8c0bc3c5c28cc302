/* Adds up the summaries of several recordings. */
#include <math.h>

#include "insight/figures.h"
#include "insight/findings.h"
#include "insight/summary.h"

static double start_of(const json_t *summary)
{
    return json_number_at(summary, "start_time");
}

static double end_of(const json_t *summary)
{
    return start_of(summary) + json_number_at(summary, "wall_seconds");
}

/* Recordings that ran at the same time are taken to have peaked together. */
static double overlapping_peak(const json_t *summaries)
{
    double most = NAN;
    size_t i, k;
    const json_t *starting, *other;
    json_array_foreach (summaries, i, starting) {
        double sum = json_number_at(starting, "memory_peak_bytes");
        json_array_foreach (summaries, k, other)
            if (k != i && start_of(other) <= start_of(starting) &&
                start_of(starting) < end_of(other))
                sum += fmax(json_number_at(other, "memory_peak_bytes"), 0);
        most = fmax(most, sum);
    }
    return most;
}

static void add_sum(json_t *out, const json_t *summaries, const char *key)
{
    double sum = NAN;
    bool partial = false;
    size_t index;
    const json_t *summary;
    json_array_foreach (summaries, index, summary) {
        double value = json_number_at(summary, key);
        partial |= isnan(value);
        if (!isnan(value))
            sum = fmax(sum, 0) + value;
    }
    json_object_set_new(out, key, json_measure(sum));
    if (partial && !isnan(sum))
        json_object_set_new(json_object_at(out, "lower_bounds"), key,
                            json_string("one of the recordings lacks it"));
}

/* The first failure; else null if any is unknown; else 0. */
static double combined_exit_code(const json_t *summaries)
{
    double combined = 0;
    size_t index;
    const json_t *summary;
    json_array_foreach (summaries, index, summary) {
        double code = json_number_at(summary, "exit_code");
        if (code > 0)
            return code;
        combined += code;
    }
    return combined;
}

static const json_t *job_id_of(const json_t *summary)
{
    const json_t *id = json_object_get(json_object_get(summary, "slurm"), "job_id");
    return id ? id : json_null();
}

/* Recordings of different nodes, at the same time, and of no two Slurm jobs. */
static bool are_nodes_of_one_job(const json_t *summaries)
{
    const json_t *first = json_array_get(summaries, 0), *summary;
    json_t *seen = json_object();
    bool are = true;
    size_t index;
    json_array_foreach (summaries, index, summary) {
        const char *node = json_string_at(summary, "node");
        are = are && node && !json_object_get(seen, node) &&
              json_equal(job_id_of(summary), job_id_of(first)) &&
              start_of(summary) <= end_of(first) && start_of(first) <= end_of(summary) &&
              json_object_set(seen, node, json_true()) == 0;
    }
    json_decref(seen);
    return are;
}

/* The figures of a node are those that its findings rest on. */
static const json_t *judged_figures(const json_t *summary)
{
    return json_object_get(json_object_get(summary, "levels"),
                           json_string_at(summary, "judged_level"));
}

static json_t *describe_spread(const json_t *summaries, const char *key)
{
    json_t *out = json_object();
    const json_t *summary;
    size_t index;
    json_array_foreach (summaries, index, summary) {
        const json_t *level =
            json_object_get(judged_figures(summary), key) ? judged_figures(summary) : summary;
        double value = json_number_at(level, key);
        if (!isnan(value) && !(value >= json_number_at(out, "least"))) {
            figure_put(out, "least", value);
            json_object_set(out, "least_node", json_object_get(summary, "node"));
        }
        if (!isnan(value) && !(value <= json_number_at(out, "most"))) {
            figure_put(out, "most", value);
            json_object_set(out, "most_node", json_object_get(summary, "node"));
        }
    }
    return out;
}

static void add_nodes(json_t *out, const json_t *summaries)
{
    static const char *const compared[] = {"cpu_efficiency", "memory_peak_bytes",
                                           "gpu_utilization_mean"};
    const json_t *first = json_array_get(summaries, 0), *summary;
    json_t *gpus = json_array();
    size_t index;
    json_array_foreach (summaries, index, summary)
        json_array_extend(gpus, json_object_get(summary, "gpus"));
    figure_put(out, "gpu_utilization_mean", summary_mean_gpu_load(gpus));
    json_object_set_new(out, "gpus", gpus);
    figure_copy(out, first, "command");
    figure_copy(out, first, "slurm");
    json_object_del(json_object_get(out, "slurm"), "node");
    add_sum(out, summaries, "cpu_limit");
    add_sum(out, summaries, "memory_limit_bytes");
    double cores = json_number_at(out, "cpu_seconds") / json_number_at(out, "wall_seconds");
    figure_put(out, "cpu_cores_mean", cores);
    figure_put(out, "cpu_efficiency", cores / json_number_at(out, "cpu_limit"));
    figure_put(out, "memory_efficiency",
               json_number_at(out, "memory_peak_bytes") /
                   json_number_at(out, "memory_limit_bytes"));
    figure_copy(out, first, "time_efficiency");
    for (size_t i = 0; i < COUNT_OF(compared); i++)
        json_object_set_new(json_object_at(out, "imbalance"), compared[i],
                            describe_spread(summaries, compared[i]));
}

json_t *summary_combine(json_t *summaries, const json_t *thresholds)
{
    if (json_array_size(summaries) == 1)
        return json_incref(json_array_get(summaries, 0));
    json_t *out = json_object();
    double start = NAN, end = NAN;
    bool complete = true;
    size_t index;
    const json_t *summary;
    json_array_foreach (summaries, index, summary) {
        start = fmin(start, start_of(summary));
        end = fmax(end, end_of(summary));
        complete &= json_is_true(json_object_get(summary, "complete"));
        json_object_update_missing(json_object_at(out, "unavailable"),
                                   json_object_get(summary, "unavailable"));
        json_object_update_missing(json_object_at(out, "lower_bounds"),
                                   json_object_get(summary, "lower_bounds"));
    }
    json_object_set_new(out, "start_time", json_measure(start));
    json_object_set_new(out, "wall_seconds", json_measure(round((end - start) * 1e6) / 1e6));
    add_sum(out, summaries, "cpu_seconds");
    json_object_set_new(out, "memory_peak_bytes", json_measure(overlapping_peak(summaries)));
    json_object_set_new(out, "memory_peak_is_estimate", json_true());
    add_sum(out, summaries, "io_read_bytes");
    add_sum(out, summaries, "io_write_bytes");
    add_sum(out, summaries, "gpu_energy_joules");
    add_sum(out, summaries, "samples");
    json_object_set_new(out, "complete", json_boolean(complete));
    json_object_set_new(out, "exit_code", json_measure(combined_exit_code(summaries)));
    if (are_nodes_of_one_job(summaries))
        add_nodes(out, summaries);
    json_object_set(out, "recordings", summaries);
    findings_combine(out, thresholds);
    return out;
}
