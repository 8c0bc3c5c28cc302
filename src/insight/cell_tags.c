#include "insight/cell_tags.h"

#include <math.h>

bool cell_tags_gpu_is_held_idle(double memory_gib, double percent, const json_t *thresholds)
{
    return memory_gib > json_number_at(thresholds, "gpu_alloc_min_mem_gb") &&
           percent <= 100 * json_number_at(thresholds, "gpu_util_idle_threshold");
}

static json_t *new_tag(const char *name, double score)
{
    return json_pack("{s:s, s:f}", "tag", name, "score", fmin(score, 1));
}

static void rank(json_t *tags, const char *name, double score, double threshold)
{
    if (!(score >= threshold))
        return;
    size_t place = 0;
    while (json_number_at(json_array_get(tags, place), "score") >= fmin(score, 1))
        place++;
    json_array_insert_new(tags, place, new_tag(name, score));
}

json_t *cell_tags(const struct cell_loads *loads, const json_t *thresholds)
{
    json_t *tags = json_array();
    rank(tags, "cpu-bound", fmax(loads->cpu, loads->one_core),
         json_number_at(thresholds, "cpu_ratio"));
    rank(tags, "memory-bound", loads->memory, json_number_at(thresholds, "memory_ratio"));
    rank(tags, "gpu-util-bound", loads->gpu, json_number_at(thresholds, "gpu_util_ratio"));
    rank(tags, "gpu-memory-bound", loads->gpu_memory,
         json_number_at(thresholds, "gpu_memory_ratio"));
    if (loads->gpu_held_idle > 0 &&
        loads->gpu_held_idle >= json_number_at(thresholds, "gpu_alloc_min_fraction"))
        json_array_insert_new(tags, 0, new_tag("gpu-allocated-but-not-used", loads->gpu_held_idle));
    return tags;
}
