/* JUmPER's tags, which say what held a cell back. docs/notebooks.md has the rules. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

/* Means over the cells' time, from 0 to 1. NaN where unknown. */
struct cell_loads {
    double cpu, one_core, memory, gpu, gpu_memory;
    double gpu_held_idle; /* the share of the time */
};

bool cell_tags_gpu_is_held_idle(double memory_gib, double percent, const json_t *thresholds);
/* A new array of objects with "tag" and "score", the weightiest first. */
json_t *cell_tags(const struct cell_loads *loads, const json_t *thresholds);
