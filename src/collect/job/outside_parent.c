#include "collect/job/outside_parent.h"

#include "base/clock.h"
#include "base/number.h"

#define NEGLIGIBLE_NS (50 * NS_PER_MS)

/* The parent's growth is only taken for the root's if nothing else could explain it better. */
static struct usage last_moments(const struct outside_parent *parent, const struct process_set *set,
                                 const struct tick *tick)
{
    struct usage seen = {0};
    int64_t threads = 0;
    EACH_PROCESS (process, set) {
        if (process->gone) {
            usage_add(&seen, &process->total);
            threads += process->stat.threads;
        }
    }
    struct usage rest = usage_since(&parent->process->inflow, &seen);
    int64_t cores = max64((int64_t)tick->node.core_busy_ns.count, threads);
    if (parent->reaps_others || rest.of[USAGE_CPU_NS] < -NEGLIGIBLE_NS ||
        rest.of[USAGE_CPU_NS] > cores * tick->elapsed_ns + NEGLIGIBLE_NS)
        return (struct usage){0};
    /* Its own I/O is in the same counters as its children's. */
    bool was_idle = parent->process->own_cpu_step_ns < NEGLIGIBLE_NS / 5;
    for (int kind = 0; kind < USAGE_KINDS; kind++)
        rest.of[kind] = kind < USAGE_FIRST_IO || was_idle ? at_least_zero(rest.of[kind]) : 0;
    return rest;
}

struct usage outside_parent_update(struct outside_parent *parent, struct process_set *set,
                                   const struct tick *tick)
{
    const struct process *root = process_set_find(set, set->job->root);
    if (!root)
        return (struct usage){0};
    if (!parent->process || parent->process->pid != root->stat.parent) {
        outside_parent_close(parent, set);
        parent->process = process_open(&set->source, root->stat.parent, false, tick->now_ns);
        return (struct usage){0};
    }
    process_refresh(&set->source, parent->process, root->gone, tick->now_ns);
    bool changed = parent->process->changed;
    if (root->gone && changed)
        return last_moments(parent, set, tick);
    parent->reaps_others = changed && parent->process->inflow.of[USAGE_CPU_NS] > NEGLIGIBLE_NS;
    return (struct usage){0};
}

void outside_parent_close(struct outside_parent *parent, struct process_set *set)
{
    process_close(&set->source, parent->process);
    *parent = (struct outside_parent){0};
}
