/* The energy of a job's GPUs, and of its node's CPUs and memory. */
#include <math.h>

#include "insight/figures.h"

#define AS_GOOD_AS_WHOLE 0.98
#define NEGLIGIBLE_S 0.05

static void put_energy(json_t *summary, const struct figures *figures, const char *key,
                       double joules, double covered_s)
{
    figure_put(summary, key, joules);
    if (!isnan(joules) && !(covered_s + NEGLIGIBLE_S >= AS_GOOD_AS_WHOLE * figures->wall_s))
        json_object_set_new(json_object_at(summary, "lower_bounds"), key,
                            json_string("energy was measured for only part of the job"));
}

static void put_node_energy(json_t *summary, const struct figures *figures, const char *key,
                            enum metric_id metric)
{
    double covered_s = INFINITY;
    EACH_SERIES (id, figures->snapshot, metric, NULL)
        covered_s = fmin(covered_s, totals_of_series(figures->totals, id).covered_s);
    put_energy(summary, figures, key,
               totals_sum_growth(figures->totals, figures->snapshot, metric, NULL), covered_s);
    if (isfinite(covered_s) && json_object_get(figures->snapshot->meta, "energy_can_have_wrapped"))
        json_object_set_new(json_object_at(summary, "lower_bounds"), key,
                            json_string("its counter can wrap unseen at so long an interval"));
}

void summary_add_energy(json_t *summary, const struct figures *figures)
{
    double joules = NAN, covered_s = INFINITY;
    const json_t *gpu;
    size_t index;
    json_array_foreach (json_object_get(summary, "gpus"), index, gpu) {
        double more = json_number_at(gpu, "energy_joules");
        joules = isnan(more) ? joules : fmax(joules, 0) + more;
        covered_s = fmin(covered_s, fmax(json_number_at(gpu, "energy_covers_seconds"), 0));
    }
    put_energy(summary, figures, "gpu_energy_joules", joules, covered_s);
    put_node_energy(summary, figures, "node_cpu_energy_joules", METRIC_RAPL_PACKAGE);
    put_node_energy(summary, figures, "node_dram_energy_joules", METRIC_RAPL_DRAM);
}
