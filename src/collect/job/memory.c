#include "collect/job/memory.h"

#include "base/clock.h"
#include "base/number.h"

#define SMALLEST_DOUBT_BYTES (2 * MIB)
#define DOUBT_PERCENT 2
/* In the long run, measuring takes one part in this many of the time. */
#define BUDGET_DIVISOR 200
/* A notebook is mostly idle, so its cells may use the budget of this much time before them. */
#define MOST_SAVED_NS (1000 * NS_PER_SECOND)

/* Sharing changes most just after it starts, so passes begin close together and then thin out. */
static void plan_next_pass(struct memory *memory, int64_t now_ns)
{
    int64_t pause_ns = max64(2 * memory->pass_cost_ns, (now_ns - memory->doubt_since_ns) / 4);
    memory->next_pass_ns = now_ns + min64(pause_ns, BUDGET_DIVISOR * memory->pass_cost_ns);
    if (!memory->cell_started_ns)
        return;
    memory->paid_until_ns = max64(memory->paid_until_ns, now_ns - MOST_SAVED_NS) +
                            BUDGET_DIVISOR * memory->pass_cost_ns;
    memory->next_pass_ns = max64(memory->next_pass_ns, memory->paid_until_ns);
}

static bool is_notable(const struct memory *memory, int64_t doubt_bytes)
{
    const struct memory_estimate *estimate = &memory->estimate;
    return doubt_bytes >= SMALLEST_DOUBT_BYTES &&
           doubt_bytes * 100 >= estimate->total_bytes * DOUBT_PERCENT;
}

static void add_measurement(struct memory *memory, int64_t started_ns, int64_t bytes)
{
    if (started_ns >= memory->cell_started_ns)
        memory->measured_bytes = max64(memory->measured_bytes, bytes);
}

static void take_shares(struct memory *memory, const struct process_set *set)
{
    const struct pss_pass *pass = memory->pass;
    int64_t lazy_bytes = 0;
    memory->pass_bytes = 0;
    EACH_PROCESS (process, set)
        process->share.from_pass = false;
    EACH (entry, pass->entries) {
        struct process *process = process_set_find(set, entry->pid);
        memory->pass_bytes += entry->share.anonymous_bytes + entry->share.shared_bytes;
        lazy_bytes += entry->share.lazy_bytes;
        if (process && process->stat.stack_address == entry->stack_address)
            process->share = entry->share;
    }
    add_measurement(memory, memory->pass_started_ns,
                    memory->pass_bytes - lazy_bytes + memory->unshared_bytes);
    memory->lazy.node_checked_bytes = memory->settled_lazy_bytes;
    if (pass->entries.count >= memory->unconfirmed_sharers)
        memory->unconfirmed_bytes = 0;
}

static bool take_results(struct memory *memory, const struct process_set *set, bool is_last)
{
    struct pss_pass *pass = memory->pass;
    bool done = pass && pass->done, consistent = done && pass->consistent;
    if (consistent)
        take_shares(memory, set);
    else if (done || (pass && is_last)) /* what was held back for it counts after all */
        add_measurement(memory, memory->pass_started_ns, memory->claimed_bytes);
    if (!done)
        return false;
    stall_budget_charge(&memory->stalls, pass);
    memory->pass_cost_ns = pass->cpu_ns;
    plan_next_pass(memory, memory->pass_started_ns + pass->cpu_ns);
    pss_pass_release(pass);
    memory->pass = NULL;
    return consistent;
}

static void start_pass(struct memory *memory, const struct process_set *set, int64_t now_ns,
                       bool gives_total)
{
    const struct memory_estimate *estimate = &memory->estimate;
    const struct lazy_pages *lazy = &memory->lazy;
    bool checks_lazy = is_notable(memory, lazy->doubt_bytes);
    process_list members = {0};
    EACH_PROCESS (process, set)
        if (gives_total
                ? process->is_sharer || (checks_lazy && lazy_pages_are_suspected(lazy, process))
                : process->memory.hugetlb_bytes > 0)
            *ARRAY_ADD(members) = process;
    if (members.count && stall_budget_allows(&memory->stalls, members, now_ns)) {
        memory->pass = pss_pass_start(set->source.root, members);
        memory->pass_started_ns = now_ns;
        memory->claimed_bytes = estimate->total_bytes;
        memory->unshared_bytes = estimate->total_bytes - estimate->unmapped_bytes;
        EACH (member, members)
            memory->unshared_bytes -= (*member)->counted_bytes;
        memory->settled_lazy_bytes =
            checks_lazy && lazy->suspect_bytes ? lazy->node_bytes : lazy->node_checked_bytes;
    }
    free(members.items);
}

static int64_t doubt_about_total(const struct memory *memory)
{
    const struct memory_estimate *estimate = &memory->estimate;
    /* The pages of those that have left are now wholly their relatives'. */
    int64_t left_bytes = at_least_zero(memory->pass_bytes - estimate->measured_bytes);
    return estimate->sharers ? estimate->doubt_bytes + left_bytes : 0;
}

static void measure_if_in_doubt(struct memory *memory, const struct process_set *set,
                                const struct tick *tick, bool gives_total)
{
    const struct memory_estimate *estimate = &memory->estimate;
    int64_t possible_bytes = estimate->total_bytes + estimate->likely_missed_bytes;
    if (estimate->likely_missed_bytes && possible_bytes > memory->unconfirmed_bytes) {
        memory->unconfirmed_bytes = possible_bytes;
        memory->unconfirmed_sharers = estimate->sharers;
    }
    if (!is_notable(memory, estimate->hugetlb_doubt_bytes) &&
        !(gives_total && (is_notable(memory, doubt_about_total(memory)) ||
                          is_notable(memory, memory->lazy.doubt_bytes))))
        return;
    /* Passes start close together again only after a pause that makes up for their cost. */
    if (!memory->doubt_seen_ns ||
        tick->now_ns - memory->doubt_seen_ns > BUDGET_DIVISOR * memory->pass_cost_ns)
        memory->doubt_since_ns = tick->now_ns;
    memory->doubt_seen_ns = tick->now_ns;
    if (!memory->pass && !tick->last && !tick->edge && tick->now_ns >= memory->next_pass_ns)
        start_pass(memory, set, tick->now_ns, gives_total);
}

/* True if the estimate has to be made again. */
static bool update_segments(struct memory *memory, const struct process_set *set,
                            const struct tick *tick, bool gives_total)
{
    struct segments *segments = &memory->segments, before = *segments;
    segments->trusts_sizes = !gives_total || !tick->node.shared_bytes || tick->last || tick->edge;
    int64_t scanned_bytes = segments_update(segments, set, tick);
    if (scanned_bytes >= 0)
        add_measurement(memory, memory->scan_started_ns,
                        memory->scan_anonymous_bytes + scanned_bytes);
    return scanned_bytes >= 0 || segments->held.bytes != before.held.bytes ||
           segments->trusts_sizes != before.trusts_sizes;
}

static bool has_changed(const struct process *process)
{
    return process->changed &&
           (process->is_new || process->stat.faults != process->share.faults ||
            memcmp(&process->memory, &process->memory_before, sizeof process->memory) != 0);
}

void memory_init(struct memory *memory, const struct page_events *at_start)
{
    memory->lazy.node_bytes = memory->lazy.node_checked_bytes = at_start->lazily_freed_bytes;
}

void memory_update(struct memory *memory, const struct process_set *set, const struct tick *tick,
                   bool gives_total)
{
    const struct memory_estimate *estimate = &memory->estimate;
    if (tick->first)
        stall_budget_restart(&memory->stalls, tick->now_ns);
    memory->measured_bytes = 0;
    memory->updated = take_results(memory, set, tick->last) || set->lost_some;
    memory->updated |= update_segments(memory, set, tick, gives_total);
    if (gives_total)
        lazy_pages_update(&memory->lazy, set);
    EACH_PROCESS (process, set)
        memory->updated |= has_changed(process);
    if (memory->updated)
        memory->estimate = memory_estimate_make(set, &memory->lazy, &memory->segments);
    measure_if_in_doubt(memory, set, tick, gives_total);
    if (estimate->lazy_bytes)
        memory->peak_with_lazy_bytes =
            max64(memory->peak_with_lazy_bytes, estimate->total_bytes + estimate->lazy_bytes);

    /* A peak cannot be taken back, so growth that may have been freed waits for a running pass. */
    int64_t growth_bytes = at_least_zero(estimate->total_bytes - memory->bytes);
    bool waits = memory->pass && !tick->last && !tick->edge;
    memory->bytes =
        estimate->total_bytes - (waits ? min64(growth_bytes, memory->lazy.suspect_bytes) : 0);
    if (is_notable(memory, segments_doubt_bytes(&memory->segments, set, tick))) {
        segments_start_scan(&memory->segments, set, tick);
        memory->scan_started_ns = tick->now_ns;
        memory->scan_anonymous_bytes = memory->bytes - estimate->shared_bytes;
    }
}

void memory_start_cell(struct memory *memory, int64_t now_ns)
{
    if (!memory->cell_started_ns)
        memory->paid_until_ns = now_ns - MOST_SAVED_NS;
    memory->cell_started_ns = now_ns;
    memory->next_pass_ns = memory->paid_until_ns;
    memory->unconfirmed_bytes = memory->peak_with_lazy_bytes = memory->doubt_seen_ns = 0;
    stall_budget_restart(&memory->stalls, now_ns);
}

void memory_free(struct memory *memory)
{
    if (memory->pass)
        pss_pass_release(memory->pass);
    segments_free(&memory->segments);
}
