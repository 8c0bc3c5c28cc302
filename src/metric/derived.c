#include "metric/derived.h"

const struct derived derived_figures[DERIVED_COUNT] = {
    {METRIC_IPC, METRIC_INSTRUCTIONS, "instructions_per_cycle", 1, {METRIC_CYCLES}},
    {METRIC_L2_HIT_RATIO, METRIC_L2_HITS, "l2_hit_ratio", 2, {METRIC_L2_HITS, METRIC_L2_MISSES}},
    {METRIC_L3_HIT_RATIO, METRIC_L3_HITS, "l3_hit_ratio", 2, {METRIC_L3_HITS, METRIC_L3_MISSES}},
    {METRIC_MEMORY_BANDWIDTH_ESTIMATE, METRIC_MEMORY_TRAFFIC_ESTIMATE,
     .summary_key = "memory_bandwidth_estimate_bytes_per_second"},
    {METRIC_MEMORY_BANDWIDTH, METRIC_MEMORY_TRAFFIC,
     .summary_key = "memory_bandwidth_bytes_per_second"},
};

const struct derived *derived_from(enum metric_id counter)
{
    for (const struct derived *figure = derived_figures; figure < derived_figures + DERIVED_COUNT;
         figure++) {
        bool is_used = counter == figure->numerator;
        for (size_t i = 0; i < figure->divisor_count; i++)
            is_used |= counter == figure->divisors[i];
        if (is_used)
            return figure;
    }
    return NULL;
}
