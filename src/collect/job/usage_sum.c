#include "collect/job/usage_sum.h"

#include <signal.h>

#include "base/clock.h"
#include "base/number.h"

static void note_causes_of_loss(struct usage_sum *sum, const struct proc_stat *stat)
{
    if (!*sum->ignorer && proc_stat_ignores(stat, SIGCHLD))
        memcpy(sum->ignorer, stat->name, sizeof sum->ignorer);
    if (!sum->launched_by)
        sum->launched_by = scheduler_of_launcher(stat->name);
}

void usage_sum_add_reaped(struct usage_sum *sum, struct process_set *set,
                          const struct reaped_child *child)
{
    struct process *process = process_set_find(set, child->pid);
    if (process)
        process->gone = process->reaped_by_monitor = true;
    usage_add(&sum->settled, &child->total);
    usage_add(&sum->arrived, &child->total);
    note_causes_of_loss(sum, &child->stat);
}

/* Whether its counts are on their way to a process that is still in the set, or to the monitor. */
static bool is_passed_on(const struct process_set *set, const struct process *process)
{
    /* The bound guards against a loop of reused pids. */
    for (unsigned steps = HASH_COUNT(set->processes); process->gone && steps; steps--) {
        if (process->reaped_by_monitor)
            return true;
        process = process_set_find(set, process->stat.parent);
        if (!process || proc_stat_ignores(&process->stat, SIGCHLD))
            return false;
    }
    return true;
}

/* A parent's figures for its children are two numbers, each cut to whole ticks. */
static int64_t rounding_ns(const struct process_set *set)
{
    int64_t parents = 1;
    EACH_PROCESS (process, set)
        parents += process->stat.children_faults > 0;
    return parents * 2 * NS_PER_TICK;
}

/* What is still pending a whole pass later will never arrive: SA_NOCLDWAIT, or an orphan. */
static void settle_overdue(struct usage_sum *sum, const struct process_set *set)
{
    int64_t *pending = sum->pending.of;
    if (pending[USAGE_CPU_NS] <= 2 * NS_PER_TICK || pending[USAGE_CPU_NS] <= rounding_ns(set))
        return;
    usage_add(&sum->settled, &sum->pending);
    sum->pending = (struct usage){0};
    sum->lost_children = true;
}

void usage_sum_note_departures(struct usage_sum *sum, const struct process_set *set)
{
    struct usage inflow = sum->arrived, departed = {0};
    sum->arrived = (struct usage){0};
    EACH_PROCESS (process, set) {
        if (process->changed)
            usage_add(&inflow, &process->inflow);
        else if (process->gone)
            usage_add(is_passed_on(set, process) ? &departed : &sum->settled, &process->total);
    }
    /* What has arrived is set against the oldest departures first. */
    for (int kind = 0; kind < USAGE_KINDS; kind++) {
        int64_t matched = min64(sum->pending.of[kind], at_least_zero(inflow.of[kind]));
        sum->pending.of[kind] -= matched;
        departed.of[kind] =
            at_least_zero(departed.of[kind] - at_least_zero(inflow.of[kind] - matched));
    }
    settle_overdue(sum, set);
    usage_add(&sum->pending, &departed);
}

void usage_sum_add_up(struct usage_sum *sum, const struct process_set *set)
{
    struct usage now = sum->settled;
    usage_add(&now, &sum->pending);
    *sum->unreadable = '\0';
    EACH_PROCESS (process, set) {
        usage_add(&now, &process->total);
        if (process->changed)
            note_causes_of_loss(sum, &process->stat);
        if (process->io_denied)
            memcpy(sum->unreadable, process->stat.name, sizeof sum->unreadable);
    }
    for (int kind = 0; kind < USAGE_KINDS; kind++)
        sum->total.of[kind] = max64(sum->total.of[kind], now.of[kind]);
}
