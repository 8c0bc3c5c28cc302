#include "collect/job/core_shares.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/number.h"

#define NS_PER_STEP (100 * NS_PER_US)

void core_shares_init(struct core_shares *shares, const core_list *cores, const char *level,
                      struct snapshot *out)
{
    *shares = (struct core_shares){0};
    for (size_t i = 0; i < cores->count; i++) {
        char label[16];
        snprintf(label, sizeof label, "%d", cores->items[i]);
        size_t series = snapshot_define(out, METRIC_JOB_CORE, LABELS("level", level, "cpu", label));
        *ARRAY_ADD(shares->cores) = (struct core_share){.core = cores->items[i], .series = series};
    }
}

static int by_core(const void *core, const void *share)
{
    return *(const int *)core - ((const struct core_share *)share)->core;
}

static int64_t busy_ns(const struct tick *tick, int core)
{
    const struct node_activity *node = &tick->node;
    return (size_t)core < node->core_busy_ns.count ? node->core_busy_ns.items[core] : 0;
}

/* Hands out time in proportion to `room_ns`, and returns what did not fit. */
static int64_t fill(struct core_shares *shares, int64_t left_ns)
{
    int64_t room_ns = 0;
    for (size_t i = 0; i < shares->cores.count; i++)
        room_ns += shares->cores.items[i].room_ns;
    if (room_ns == 0)
        return left_ns;
    int64_t placed_ns = min64(left_ns, room_ns);
    for (size_t i = 0; i < shares->cores.count; i++) {
        struct core_share *share = &shares->cores.items[i];
        share->step_ns += (int64_t)((double)placed_ns * (double)share->room_ns / (double)room_ns);
    }
    return left_ns - placed_ns;
}

static int64_t place_on_last_cores(struct core_shares *shares, const struct process_set *set,
                                   const struct tick *tick, int64_t left_ns)
{
    EACH_PROCESS (process, set) {
        struct core_share *share = process->unplaced_cpu_ns
                                       ? bsearch(&process->stat.core, shares->cores.items,
                                                 shares->cores.count, sizeof *share, by_core)
                                       : NULL;
        int64_t own_ns = process->unplaced_cpu_ns;
        process->unplaced_cpu_ns = 0;
        if (!share)
            continue;
        /* The node's figure is in whole ticks. */
        int64_t limit_ns = min64(busy_ns(tick, share->core) + NS_PER_TICK, tick->elapsed_ns);
        int64_t placed_ns = min64(min64(own_ns, left_ns), limit_ns - share->step_ns);
        share->step_ns += placed_ns;
        left_ns -= placed_ns;
    }
    return left_ns;
}

void core_shares_record(struct core_shares *shares, const struct process_set *set,
                        const struct tick *tick, int64_t step_ns)
{
    struct core_share *first = shares->cores.items, *end = first + shares->cores.count;
    int64_t left_ns = place_on_last_cores(shares, set, tick, step_ns);
    for (struct core_share *share = first; share < end; share++)
        share->room_ns =
            at_least_zero(min64(busy_ns(tick, share->core), tick->elapsed_ns) - share->step_ns);
    left_ns = fill(shares, left_ns);
    for (struct core_share *share = first; share < end; share++)
        share->room_ns = at_least_zero(tick->elapsed_ns - share->step_ns);
    left_ns = fill(shares, left_ns);

    for (struct core_share *share = first; share < end; share++) {
        share->total_ns += share->step_ns + left_ns / (end - first);
        share->step_ns = 0;
        snapshot_set(tick->out, share->series, share->total_ns / NS_PER_STEP);
    }
}

void core_shares_free(struct core_shares *shares)
{
    free(shares->cores.items);
}
