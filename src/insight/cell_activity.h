/* What a running cell is doing or waiting for, in a word. */
#pragma once

#include "job/signals.h"

/* Zero is the state before the first sample. */
struct cell_activity {
    double sums[JOB_SIGNAL_COUNT], seconds; /* since the latest verdict */
    const char *key;                        /* NULL until there is a verdict */
    double cores;
};

/* Adds a sample's signals, which cover so many seconds. `gpu_load` is that of the busiest GPU, or
 * NaN. The key is a share of the time split, or "gil", "paging" or "gpu". */
void cell_activity_add(struct cell_activity *activity, const double *signals, double seconds,
                       double gpu_load);
