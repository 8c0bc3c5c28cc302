#include "cluster/scrape/cores.h"

#include <math.h>
#include <string.h>

#include "collect/job_limits.h"

/* More than a core can have counted, and still few enough ticks to add up. */
#define MOST_SECONDS 1e10

/* False for any series but one core's time in a known mode. */
static bool find_core(struct text key, int64_t *core, size_t *mode)
{
    const char *labels[2 * SERIES_MAX_LABELS + 1];
    if (strcmp(scrape_result_split_key(key, labels), metric_catalogue[METRIC_NODE_CPU].name) != 0)
        return false;
    const char *cpu = scraped_label(labels, "cpu"), *name = scraped_label(labels, "mode");
    if (!cpu || !name)
        return false;
    for (*mode = 0; *mode < CORE_MODES && strcmp(core_modes[*mode].name, name) != 0;)
        ++*mode;
    struct text number = text_of(cpu);
    return *mode < CORE_MODES && text_integer(&number, core) && *core >= 0 &&
           *core < LIMITS_MAX_CORES;
}

void cores_add_sums(struct scrape_result *result, struct core_sums *sums)
{
    if (result->is_remote || result->values.count + CORE_MODES > result->max_series)
        return;
    const struct metric *metric = &metric_catalogue[METRIC_NODE_CPU_MODE];
    struct scraped sum = {.name = metric->name};
    bool has_cores = false;
    for (uint32_t id = 0; id < result->values.count; id++) {
        const struct scraped_value *value = &result->values.items[id];
        int64_t core;
        size_t mode;
        if (value->kind != METRIC_COUNTER || value->number < 0 || value->number > MOST_SECONDS ||
            !find_core(scrape_result_key(result, id), &core, &mode))
            continue;
        if (!has_cores)
            core_sums_begin(sums);
        has_cores = true;
        core_sums_add(sums, (size_t)core, mode, llround(value->number / metric->scale));
        sum.value = *value;
    }
    sum.value.unit = metric->scale;
    for (size_t mode = 0; has_cores && mode < CORE_MODES; mode++) {
        sum.labels = LABELS("mode", core_modes[mode].name);
        sum.value.number = (double)sums->ticks[mode];
        scrape_result_add(result, &sum, &result->omission);
    }
}
