#include "collect/job/segments.h"

#include "base/clock.h"
#include "base/number.h"

/* Scans take one part in this many of the time, and may use the budget of the time just before. */
#define BUDGET_DIVISOR 1000
#define MOST_SAVED_NS (20 * NS_PER_SECOND)

static int64_t take_results(struct segments *segments, const struct process_set *set,
                            int64_t now_ns)
{
    struct segment_scan *scan = segments->scan;
    if (!scan || !scan->done)
        return -1;
    /* A file's blocks include those in swap. */
    int64_t shared_bytes = min64(scan->held.bytes, segments->started.node_bytes);
    segments->held = scan->held;
    segments->scanned_held_bytes = shared_bytes;
    segments->scanned = segments->started;
    segments->node_growth_bytes = 0;
    EACH (user, scan->users) {
        struct process *process = process_set_find(set, user->pid);
        if (process && process->stat.stack_address == user->stack_address)
            process->segments = user->segments;
        shared_bytes =
            max64(shared_bytes, user->segments.resident_bytes - user->segments.repeated_bytes);
    }
    segments->paid_until_ns =
        max64(segments->paid_until_ns, now_ns - MOST_SAVED_NS) + BUDGET_DIVISOR * scan->cpu_ns;
    segments_free(segments);
    return shared_bytes;
}

int64_t segments_update(struct segments *segments, const struct process_set *set,
                        const struct tick *tick)
{
    if (tick->first) {
        segments->scanned.node_bytes = tick->node.shared_bytes;
        segments->unscanned_bytes = set->processes ? tick->node.shared_bytes : 0;
        segments->paid_until_ns = tick->now_ns - MOST_SAVED_NS;
    }
    int64_t shared_bytes = take_results(segments, set, tick->now_ns);
    int64_t change_bytes = tick->node.shared_bytes - segments->scanned.node_bytes;
    segments->node_growth_bytes = max64(segments->node_growth_bytes, change_bytes);
    segments->held.bytes = at_least_zero(segments->scanned_held_bytes + min64(change_bytes, 0));
    segments->has_run |= set->lost_some;
    EACH_PROCESS (process, set)
        segments->has_run |= process->is_new || process_has_run(process);
    return shared_bytes;
}

int64_t segments_mapped_bytes(const struct segments *segments, const struct process *process)
{
    int64_t bytes = process->memory.shared_bytes;
    if (!segments->trusts_sizes)
        bytes = min64(bytes, process->segments.resident_bytes + segments->node_growth_bytes);
    return at_least_zero(bytes - process->segments.repeated_bytes);
}

int64_t segments_unmapped_bytes(const struct segments *segments, int64_t mapped_bytes)
{
    const struct held_segments *held = &segments->held;
    int64_t others_bytes =
        min64(at_least_zero(mapped_bytes - min64(held->mapped_bytes, held->bytes)),
              held->others_mapped_bytes);
    return at_least_zero(held->bytes + others_bytes - mapped_bytes);
}

static struct segment_totals add_up(const struct process_set *set, const struct tick *tick)
{
    struct segment_totals totals = {.node_bytes = tick->node.shared_bytes};
    EACH_PROCESS (process, set)
        totals.resident_bytes += process->memory.shared_bytes;
    return totals;
}

int64_t segments_doubt_bytes(const struct segments *segments, const struct process_set *set,
                             const struct tick *tick)
{
    if (segments->trusts_sizes || segments->scan || !segments->has_run ||
        tick->now_ns < segments->paid_until_ns)
        return 0;
    struct segment_totals now = add_up(set, tick);
    int64_t bytes = llabs(now.node_bytes - segments->scanned.node_bytes -
                          (now.resident_bytes - segments->scanned.resident_bytes));
    EACH_PROCESS (process, set)
        bytes += process->memory.shared_bytes - segments_mapped_bytes(segments, process);
    return bytes + at_least_zero(segments->held.bytes - segments->held.mapped_bytes) +
           segments->unscanned_bytes;
}

void segments_start_scan(struct segments *segments, const struct process_set *set,
                         const struct tick *tick)
{
    segments->started = add_up(set, tick);
    segments->has_run = false;
    segments->unscanned_bytes = 0;
    segments->scan = segment_scan_start(set);
}

void segments_free(struct segments *segments)
{
    if (segments->scan)
        segment_scan_release(segments->scan);
    segments->scan = NULL;
}
