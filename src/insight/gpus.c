/* The summary of each of a job's GPUs. */
#include <math.h>

#include "insight/figures.h"
#include "query/levels.h"

enum reduction {
    MEAN,
    PEAK,
    LAST, /* a job's counters start at 0 */
};

static const struct {
    const char *key;
    enum metric_id metric;
    enum reduction reduction;
} simple_figures[] = {
    {"utilization_mean", METRIC_GPU_UTILIZATION, MEAN},
    {"memory_peak_bytes", METRIC_GPU_MEMORY_USED, PEAK},
    {"memory_total_bytes", METRIC_GPU_MEMORY_TOTAL, PEAK},
    {"job_utilization_mean", METRIC_JOB_GPU_UTILIZATION, MEAN},
    {"job_memory_peak_bytes", METRIC_JOB_GPU_MEMORY, PEAK},
    {"sm_activity_mean", METRIC_GPU_SM_ACTIVITY, MEAN},
    {"sm_occupancy_mean", METRIC_GPU_SM_OCCUPANCY, MEAN},
    {"tensor_activity_mean", METRIC_GPU_TENSOR_ACTIVITY, MEAN},
    {"dram_bandwidth_mean", METRIC_GPU_DRAM_BANDWIDTH, MEAN},
    {"power_mean_watts", METRIC_GPU_POWER, MEAN},
    {"power_peak_watts", METRIC_GPU_POWER, PEAK},
    {"power_limit_watts", METRIC_GPU_POWER_LIMIT, LAST},
    {"temperature_peak_celsius", METRIC_GPU_TEMPERATURE, PEAK},
    {"core_clock_mean_hertz", METRIC_GPU_CORE_CLOCK, MEAN},
    {"core_clock_max_hertz", METRIC_GPU_CORE_CLOCK_MAX, PEAK},
    {"throttled_ratio", METRIC_GPU_THROTTLED, MEAN},
    {"pcie_received_mean_bytes_per_second", METRIC_GPU_PCIE_RECEIVE, MEAN},
    {"pcie_sent_mean_bytes_per_second", METRIC_GPU_PCIE_TRANSMIT, MEAN},
    {"nvlink_received_bytes", METRIC_GPU_NVLINK_RECEIVE, LAST},
    {"nvlink_sent_bytes", METRIC_GPU_NVLINK_TRANSMIT, LAST},
};

static json_t *summarise_reasons(const struct figures *figures, const char *uuid)
{
    json_t *reasons = json_object();
    EACH_SERIES (id, figures->snapshot, METRIC_GPU_THROTTLE_REASON, LABELS("uuid", uuid)) {
        const char *reason = series_label(&figures->snapshot->series.items[id], "reason");
        double share = totals_of_series(figures->totals, id).mean;
        if (reason && share > 0)
            figure_put(reasons, reason, share);
    }
    return reasons;
}

/* A board without a counter of energy has its power added up. */
static void put_energy(json_t *out, const struct figures *figures, const char *const *labels)
{
    double joules = figure_find(figures, METRIC_GPU_ENERGY, labels).last;
    struct total power = figure_find(figures, METRIC_GPU_POWER, labels);
    bool is_estimate = isnan(joules) && power.covered_s > 0;
    figure_put(out, "energy_joules", is_estimate ? power.mean * power.covered_s : joules);
    json_object_set_new(out, "energy_is_estimate", json_boolean(is_estimate));
    figure_put(out, "energy_covers_seconds",
               is_estimate ? power.covered_s
                           : figure_find(figures, METRIC_GPU_OBSERVED, labels).last);
}

static json_t *summarise_gpu(const struct figures *figures, const json_t *gpu)
{
    const char *uuid = json_string_at(gpu, "uuid");
    const char *const *labels = LABELS("uuid", uuid);
    json_t *out = json_object();
    figure_copy(out, gpu, "index");
    figure_copy(out, gpu, "uuid");
    figure_copy(out, gpu, "name");
    figure_copy(out, gpu, "vendor");
    figure_copy(out, gpu, "is_instance");
    json_object_set_new(out, "was_lost",
                        json_boolean(figure_find(figures, METRIC_GPU_UP, labels).least == 0));
    for (size_t i = 0; i < COUNT_OF(simple_figures); i++) {
        struct total total = figure_find(figures, simple_figures[i].metric, labels);
        double reduced[] = {[MEAN] = total.mean, [PEAK] = total.most, [LAST] = total.last};
        figure_put(out, simple_figures[i].key, reduced[simple_figures[i].reduction]);
    }
    put_energy(out, figures, labels);
    json_object_set_new(out, "throttle_reasons", summarise_reasons(figures, uuid));
    figure_put(
        out, "ecc_corrected",
        figure_find(figures, METRIC_GPU_ECC_ERRORS, LABELS("uuid", uuid, "kind", "corrected"))
            .last);
    figure_put(
        out, "ecc_uncorrected",
        figure_find(figures, METRIC_GPU_ECC_ERRORS, LABELS("uuid", uuid, "kind", "uncorrected"))
            .last);
    return out;
}

double summary_mean_gpu_load(const json_t *gpus)
{
    double sum = 0, count = 0;
    const json_t *gpu;
    size_t index;
    json_array_foreach (gpus, index, gpu) {
        double load = json_number_at(gpu, "utilization_mean");
        sum += isnan(load) ? 0 : load;
        count += !isnan(load);
    }
    return count > 0 ? sum / count : NAN;
}

void summary_add_gpus(json_t *summary, const struct figures *figures, const char *level)
{
    json_t *described = level_gpus(figures->snapshot, level), *gpus = json_array();
    const json_t *gpu;
    size_t index;
    json_array_foreach (described, index, gpu)
        json_array_append_new(gpus, summarise_gpu(figures, gpu));
    json_decref(described);
    json_object_set_new(summary, "gpus", gpus);
    figure_put(summary, "gpu_utilization_mean", summary_mean_gpu_load(gpus));
}
