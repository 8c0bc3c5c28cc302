/* Adds up the summaries of several recordings. */
#include <math.h>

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

json_t *summary_combine(json_t *summaries)
{
    json_t *out = json_object(), *findings = json_array();
    double start = NAN, end = NAN;
    bool complete = true;
    size_t index;
    const json_t *summary;
    json_array_foreach (summaries, index, summary) {
        start = fmin(start, start_of(summary));
        end = fmax(end, end_of(summary));
        complete &= json_is_true(json_object_get(summary, "complete"));
        json_array_extend(findings, json_object_get(summary, "findings"));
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
    json_object_set_new(out, "findings", findings);
    json_object_set(out, "recordings", summaries);
    return out;
}
