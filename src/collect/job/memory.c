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

static bool take_results(struct memory *memory, const struct process_set *set)
{
    struct pss_pass *pass = memory->pass;
    if (!pass || !pass->done)
        return false;
    bool consistent = pass->consistent;
    if (consistent) {
        memory->pass_bytes = 0;
        EACH_PROCESS (process, set)
            process->share.from_pass = false;
        EACH (entry, pass->entries) {
            struct process *process = process_set_find(set, entry->pid);
            memory->pass_bytes += entry->share.anonymous_bytes + entry->share.shared_bytes;
            if (process && process->stat.stack_address == entry->stack_address)
                process->share = entry->share;
        }
        if (memory->pass_started_ns >= memory->cell_started_ns)
            memory->measured_bytes = memory->pass_bytes + memory->unshared_bytes;
        if (pass->entries.count >= memory->unconfirmed_sharers)
            memory->unconfirmed_bytes = 0;
    }
    memory->pass_cost_ns = pass->cpu_ns;
    plan_next_pass(memory, memory->pass_started_ns + pass->cpu_ns);
    pss_pass_release(pass);
    memory->pass = NULL;
    return consistent;
}

static void start_pass(struct memory *memory, const char *root, int64_t now_ns)
{
    const struct memory_estimate *estimate = &memory->estimate;
    memory->pass = pss_pass_start(root, estimate->sharers);
    memory->pass_started_ns = now_ns;
    memory->unshared_bytes = estimate->total_bytes;
    EACH (sharer, estimate->sharers)
        memory->unshared_bytes -= (*sharer)->counted_bytes;
}

static void measure_if_in_doubt(struct memory *memory, const char *root, const struct tick *tick)
{
    const struct memory_estimate *estimate = &memory->estimate;
    /* The pages of those that have left are now wholly their relatives'. */
    int64_t doubt_bytes =
        estimate->doubt_bytes + at_least_zero(memory->pass_bytes - estimate->measured_bytes);
    if (!estimate->sharers.count || doubt_bytes < SMALLEST_DOUBT_BYTES ||
        doubt_bytes * 100 < estimate->total_bytes * DOUBT_PERCENT)
        return;
    /* Passes start close together again only after a pause that makes up for their cost. */
    if (!memory->doubt_seen_ns ||
        tick->now_ns - memory->doubt_seen_ns > BUDGET_DIVISOR * memory->pass_cost_ns)
        memory->doubt_since_ns = tick->now_ns;
    memory->doubt_seen_ns = tick->now_ns;

    if (!memory->pass && !tick->last && !tick->edge && tick->now_ns >= memory->next_pass_ns)
        start_pass(memory, root, tick->now_ns);
    int64_t possible_bytes = estimate->total_bytes + estimate->likely_missed_bytes;
    if (possible_bytes > memory->unconfirmed_bytes) {
        memory->unconfirmed_bytes = possible_bytes;
        memory->unconfirmed_sharers = estimate->sharers.count;
    }
}

static bool has_changed(const struct process *process)
{
    return process->changed &&
           (process->is_new || process->stat.faults != process->share.faults ||
            memcmp(&process->memory, &process->memory_before, sizeof process->memory) != 0);
}

void memory_update(struct memory *memory, const struct process_set *set, const struct tick *tick,
                   bool measure)
{
    memory->measured_bytes = 0;
    memory->updated = take_results(memory, set) || set->lost_some;
    EACH_PROCESS (process, set)
        memory->updated |= has_changed(process);
    if (memory->updated)
        memory_estimate_update(&memory->estimate, set);
    if (measure)
        measure_if_in_doubt(memory, set->source.root, tick);
}

void memory_start_cell(struct memory *memory, int64_t now_ns)
{
    if (!memory->cell_started_ns)
        memory->paid_until_ns = now_ns - MOST_SAVED_NS;
    memory->cell_started_ns = now_ns;
    memory->next_pass_ns = memory->paid_until_ns;
    memory->unconfirmed_bytes = memory->doubt_seen_ns = 0;
}

void memory_free(struct memory *memory)
{
    if (memory->pass)
        pss_pass_release(memory->pass);
    free(memory->estimate.sharers.items);
}
