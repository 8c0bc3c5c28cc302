/* What the parts of a summary are made from, and the parts that have files of their own. */
#pragma once

#include <math.h>
#include <string.h>

#include "query/totals.h"

struct figures {
    const struct snapshot *snapshot;
    const struct totals *totals;
    double wall_s;
};

/* NaN is null. */
static inline void figure_put(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_measure(value));
}

/* Null where `from` lacks it. */
static inline void figure_copy(json_t *object, const json_t *from, const char *key)
{
    const json_t *member = json_object_get(from, key);
    json_object_set_new(object, key, member ? json_deep_copy(member) : json_null());
}

static inline struct total figure_find(const struct figures *figures, enum metric_id metric,
                                       const char *const *labels)
{
    return totals_find(figures->totals, figures->snapshot, metric, labels);
}

/* Adds "gpus", and "gpu_utilization_mean" over them. */
void summary_add_gpus(json_t *summary, const struct figures *figures, const char *level);
/* NaN if none of the list's GPUs has a utilisation. */
double summary_mean_gpu_load(const json_t *gpus);
/* Call after summary_add_gpus. */
void summary_add_energy(json_t *summary, const struct figures *figures);

/* Without a cgroup, the peaks of a command's waited-for children are told only when it is reaped.
 */
static inline bool figures_end_with_untimed_peak(const json_t *summary, const json_t *level)
{
    const char *source = json_string_at(level, "memory_source");
    return !isnan(json_number_at(summary, "exit_code")) && source && strcmp(source, "cgroup") != 0;
}
