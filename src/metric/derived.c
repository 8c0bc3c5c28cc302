#include "metric/derived.h"

#include <stddef.h>

#define NONE METRIC_COUNT

const struct derived derived_figures[DERIVED_COUNT] = {
    {METRIC_IPC, METRIC_INSTRUCTIONS, {METRIC_CYCLES, NONE}, "instructions_per_cycle"},
    {METRIC_L2_HIT_RATIO, METRIC_L2_HITS, {METRIC_L2_HITS, METRIC_L2_MISSES}, "l2_hit_ratio"},
    {METRIC_L3_HIT_RATIO, METRIC_L3_HITS, {METRIC_L3_HITS, METRIC_L3_MISSES}, "l3_hit_ratio"},
    {METRIC_MEMORY_BANDWIDTH_ESTIMATE,
     METRIC_MEMORY_TRAFFIC_ESTIMATE,
     {NONE, NONE},
     "memory_bandwidth_estimate_bytes_per_second"},
    {METRIC_MEMORY_BANDWIDTH,
     METRIC_MEMORY_TRAFFIC,
     {NONE, NONE},
     "memory_bandwidth_bytes_per_second"},
};

const struct derived *derived_from(enum metric_id counter)
{
    for (const struct derived *figure = derived_figures;
         counter != NONE && figure < derived_figures + DERIVED_COUNT; figure++)
        if (counter == figure->numerator || counter == figure->divisors[0] ||
            counter == figure->divisors[1])
            return figure;
    return NULL;
}
