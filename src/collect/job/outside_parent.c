#include "collect/job/outside_parent.h"

#include "base/clock.h"
#include "base/number.h"

#define NEGLIGIBLE_NS (50 * NS_PER_MS)

/* Returns whether the parent can have waited for another child since the last call. A child that
 * it had then has gone from its list. To start a child and wait for it, it must have gone to sleep
 * once more than the root's end explains. */
static bool watch_siblings(struct outside_parent *parent, struct process_set *set,
                           const struct tick *tick)
{
    pid_list before = parent->children;
    int64_t sleeps_before = parent->sleeps;
    parent->children = (pid_list){0};
    process_list_children(&set->source, parent->process, &parent->children);
    parent->sleeps =
        proc_read_status(set->source.root, parent->process->pid, "voluntary_ctxt_switches");
    /* The kernel lists children in the order of their birth, so one pass compares the lists. */
    size_t at = 0;
    bool has_lost_one = false;
    EACH (child, before) {
        if (*child == set->job->root)
            continue;
        while (at < parent->children.count && parent->children.items[at] != *child)
            at++;
        has_lost_one |= at == parent->children.count;
    }
    free(before.items);
    bool has_node_forked = !tick->node.forks_total || tick->node.forks_total != set->forks_total;
    return has_lost_one || (has_node_forked && parent->sleeps - sleeps_before > 1);
}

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
    /* At a cell's edge, the notebook's kernel is waiting for us. */
    if (!root || (tick->edge && !root->gone))
        return (struct usage){0};
    if (!parent->process || parent->process->pid != root->stat.parent) {
        outside_parent_close(parent, set);
        parent->process = process_open(&set->source, root->stat.parent, false, tick->now_ns);
        if (parent->process)
            watch_siblings(parent, set, tick);
        return (struct usage){0};
    }
    process_refresh(&set->source, parent->process, root->gone, tick->now_ns);
    bool changed = parent->process->changed;
    bool has_other_cause = changed && watch_siblings(parent, set, tick);
    if (root->gone && changed && !has_other_cause)
        return last_moments(parent, set, tick);
    parent->reaps_others = changed && parent->process->inflow.of[USAGE_CPU_NS] > NEGLIGIBLE_NS;
    return (struct usage){0};
}

void outside_parent_close(struct outside_parent *parent, struct process_set *set)
{
    process_close(&set->source, parent->process);
    free(parent->children.items);
    memset(parent, 0, sizeof *parent);
}
