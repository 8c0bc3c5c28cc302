#include "collect/job/ledger.h"

#include <signal.h>

#include "base/clock.h"
#include "base/number.h"

static void note_blind_spots(struct ledger *ledger, const struct proc_stat *stat)
{
    if (!*ledger->ignorer && proc_stat_ignores(stat, SIGCHLD))
        memcpy(ledger->ignorer, stat->name, sizeof ledger->ignorer);
    ledger->has_srun |= strcmp(stat->name, "srun") == 0;
}

void ledger_add_reaped(struct ledger *ledger, struct process_set *set,
                       const struct reaped_child *child)
{
    struct process *process = process_set_find(set, child->pid);
    if (process)
        process->gone = process->reaped_by_monitor = true;
    usage_add(&ledger->settled, &child->total);
    usage_add(&ledger->arrived, &child->total);
    note_blind_spots(ledger, &child->stat);
}

/* Whether its counts are on their way to a process that is still in the set, or to the monitor. */
static bool has_heir(const struct process_set *set, const struct process *process)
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
static void settle_overdue(struct ledger *ledger, const struct process_set *set)
{
    int64_t *pending = ledger->pending.of;
    if (pending[USAGE_CPU_NS] <= 2 * NS_PER_TICK || pending[USAGE_CPU_NS] <= rounding_ns(set))
        return;
    usage_add(&ledger->settled, &ledger->pending);
    ledger->pending = (struct usage){0};
    ledger->lost_children = true;
}

void ledger_note_departures(struct ledger *ledger, const struct process_set *set)
{
    struct usage inflow = ledger->arrived, departed = {0};
    ledger->arrived = (struct usage){0};
    EACH_PROCESS (process, set) {
        if (process->changed)
            usage_add(&inflow, &process->inflow);
        else if (process->gone)
            usage_add(has_heir(set, process) ? &departed : &ledger->settled, &process->total);
    }
    /* The oldest debt is paid first. */
    for (int kind = 0; kind < USAGE_KINDS; kind++) {
        int64_t paid = min64(ledger->pending.of[kind], at_least_zero(inflow.of[kind]));
        ledger->pending.of[kind] -= paid;
        departed.of[kind] =
            at_least_zero(departed.of[kind] - at_least_zero(inflow.of[kind] - paid));
    }
    settle_overdue(ledger, set);
    usage_add(&ledger->pending, &departed);
}

void ledger_add_up(struct ledger *ledger, const struct process_set *set)
{
    struct usage sum = ledger->settled;
    usage_add(&sum, &ledger->pending);
    *ledger->unreadable = '\0';
    EACH_PROCESS (process, set) {
        usage_add(&sum, &process->total);
        if (process->changed)
            note_blind_spots(ledger, &process->stat);
        if (process->io_denied)
            memcpy(ledger->unreadable, process->stat.name, sizeof ledger->unreadable);
    }
    for (int kind = 0; kind < USAGE_KINDS; kind++)
        ledger->total.of[kind] = max64(ledger->total.of[kind], sum.of[kind]);
}
