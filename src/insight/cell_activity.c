#include "insight/cell_activity.h"

#include <string.h>

#include "base/number.h"
#include "metric/time_shares.h"

/* Faster samples are averaged, or the verdict would flicker. */
#define SHORTEST_VERDICT_S 0.75
/* A wait is named if it holds up so many cores, and so much of what is computing. */
#define NOTABLE_CORES 0.25
#define NOTABLE_RATIO 0.5
#define BUSY_GPU_LOAD 0.5

static const char *judge(const double *mean, double gpu_load)
{
    static const enum time_share waits[] = {SHARE_storage,    SHARE_network,  SHARE_locks,
                                            SHARE_core_taken, SHARE_spinning, SHARE_unknown};
    double split[SHARE_COUNT];
    memcpy(split, mean + SIGNAL_split_computing, sizeof split);
    /* Busy time is unknown where spinning cannot be told from work. That is no wait. */
    double unsorted_busy =
        fmin(split[SHARE_unknown], not_below_zero(mean[SIGNAL_cpu_cores] - split[SHARE_computing] -
                                                  split[SHARE_system] - split[SHARE_spinning]));
    split[SHARE_computing] += unsorted_busy;
    split[SHARE_unknown] -= unsorted_busy;
    enum time_share worst = waits[0];
    for (size_t i = 1; i < COUNT_OF(waits); i++)
        worst = split[waits[i]] > split[worst] ? waits[i] : worst;
    double busy = split[SHARE_computing] + split[SHARE_system];
    if (split[worst] >= fmax(NOTABLE_CORES, NOTABLE_RATIO * busy))
        return worst == SHARE_locks && mean[SIGNAL_delay_gil] > split[worst] / 2 ? "gil"
               : worst == SHARE_storage && mean[SIGNAL_delay_paging] > split[worst] / 2
                   ? "paging"
                   : time_share_names[worst];
    if (busy < NOTABLE_CORES)
        return gpu_load >= BUSY_GPU_LOAD ? "gpu" : time_share_names[SHARE_no_work];
    return time_share_names[split[SHARE_system] > busy / 2 ? SHARE_system : SHARE_computing];
}

void cell_activity_add(struct cell_activity *activity, const double *signals, double seconds,
                       double gpu_load)
{
    for (size_t id = 0; id < JOB_SIGNAL_COUNT; id++)
        activity->sums[id] += isnan(signals[id]) ? 0 : signals[id] * seconds;
    activity->seconds += seconds;
    if (activity->seconds < SHORTEST_VERDICT_S)
        return;
    double mean[JOB_SIGNAL_COUNT];
    for (size_t id = 0; id < JOB_SIGNAL_COUNT; id++)
        mean[id] = activity->sums[id] / activity->seconds;
    *activity =
        (struct cell_activity){.key = judge(mean, gpu_load), .cores = mean[SIGNAL_cpu_cores]};
}
