#include "collect/job/memory_estimate.h"

#include <unistd.h>

#include "base/array.h"
#include "base/number.h"

static int by_family_then_age(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left, *b = *(struct process *const *)right;
    int family = COMPARE(a->stat.stack_address, b->stat.stack_address);
    int age = COMPARE(a->stat.start_ticks, b->stat.start_ticks);
    return family ? family : age ? age : a->pid - b->pid;
}

static int64_t faulted_bytes(const struct process *process)
{
    return (process->stat.faults - process->share.faults) * sysconf(_SC_PAGESIZE);
}

/* A fork that has not been measured has, for sure, what it holds beyond its parent. The parent may
 * have shrunk since, so the fork must also have faulted that much in. */
static int64_t fresh_fork_bytes(const struct process_set *set, const struct process *process)
{
    const struct process *parent = process_set_find(set, process->stat.parent);
    if (!parent || parent->stat.stack_address != process->stat.stack_address)
        return 0;
    int64_t beyond_bytes = process->memory.anonymous_bytes - parent->memory.anonymous_bytes;
    return min64(at_least_zero(beyond_bytes), faulted_bytes(process));
}

/* Writing to a shared page copies it, which shows as a fault and not as growth. */
static void add_doubt(struct memory_estimate *estimate, const struct process *process)
{
    const struct process_share *share = &process->share;
    int64_t anonymous_bytes = process->memory.anonymous_bytes;
    int64_t grown_bytes =
        share->known ? anonymous_bytes - share->resident.anonymous_bytes : process->counted_bytes;
    int64_t uncounted_bytes = at_least_zero(anonymous_bytes - process->counted_bytes);
    int64_t copied_bytes =
        min64(at_least_zero(faulted_bytes(process) - at_least_zero(grown_bytes)), uncounted_bytes);
    estimate->likely_missed_bytes += copied_bytes;
    /* Its relatives may still hold what it has freed. */
    int64_t freed_bytes = at_least_zero(-grown_bytes);
    estimate->doubt_bytes += share->known ? copied_bytes + freed_bytes : uncounted_bytes;
}

static void count_family(struct memory_estimate *estimate, const struct process_set *set,
                         struct process **members, size_t count)
{
    bool any_known = false;
    for (size_t i = 0; i < count; i++)
        any_known |= members[i]->share.known;
    struct process *largest = members[0];
    int64_t sum_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *process = members[i];
        const struct process_share *share = &process->share;
        int64_t anonymous_bytes = process->memory.anonymous_bytes;
        int64_t grown_bytes = anonymous_bytes - share->resident.anonymous_bytes;
        process->counted_bytes = share->known ? at_least_zero(share->anonymous_bytes + grown_bytes)
                                 : i == 0 && !any_known ? anonymous_bytes
                                                        : fresh_fork_bytes(set, process);
        sum_bytes += process->counted_bytes;
        add_doubt(estimate, process);
        if (anonymous_bytes > largest->memory.anonymous_bytes)
            largest = process;
    }
    largest->counted_bytes += at_least_zero(largest->memory.anonymous_bytes - sum_bytes);
}

/* Its share is known for as long as it stays alone, and is the start of its family's. */
static void count_alone(struct process *process)
{
    struct process_share *share = &process->share;
    process->counted_bytes = process->memory.anonymous_bytes;
    share->known = true;
    share->anonymous_bytes = share->resident.anonymous_bytes = process->memory.anonymous_bytes;
    share->faults = process->stat.faults;
}

/* Any two processes can map the same shared memory, so its growth counts only once measured. */
static void count_shared(struct memory_estimate *estimate, const process_list *all, bool several)
{
    struct process *largest = NULL;
    int64_t sum_bytes = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct process *process = all->items[i];
        int64_t shared_bytes = process->memory.shared_bytes;
        int64_t part_bytes = min64(process->share.shared_bytes, shared_bytes);
        process->counted_bytes += part_bytes;
        sum_bytes += part_bytes;
        if (several)
            estimate->doubt_bytes += llabs(shared_bytes - process->share.resident.shared_bytes);
        if (!largest || shared_bytes > largest->memory.shared_bytes)
            largest = process;
    }
    if (!largest)
        return;
    estimate->shared_bytes = max64(sum_bytes, largest->memory.shared_bytes);
    largest->counted_bytes += estimate->shared_bytes - sum_bytes;
}

void memory_estimate_update(struct memory_estimate *estimate, const struct process_set *set)
{
    *estimate = (struct memory_estimate){.sharers = estimate->sharers};
    estimate->sharers.count = 0;
    process_list all = {0};
    size_t shared_users = 0;
    EACH_PROCESS (process, set) {
        process->counted_bytes = 0;
        shared_users += process->memory.shared_bytes > 0;
        if (process->memory.high_water_bytes)
            *ARRAY_ADD(all) = process;
    }
    ARRAY_SORT(all, by_family_then_age);

    for (size_t first = 0, end; first < all.count; first = end) {
        int64_t family = all.items[first]->stat.stack_address;
        for (end = first; end < all.count && all.items[end]->stat.stack_address == family;)
            end++;
        if (end - first == 1)
            count_alone(all.items[first]);
        else
            count_family(estimate, set, all.items + first, end - first);
        for (size_t i = first; i < end; i++)
            if (end - first > 1 || (shared_users > 1 && all.items[i]->memory.shared_bytes))
                *ARRAY_ADD(estimate->sharers) = all.items[i];
    }
    count_shared(estimate, &all, shared_users > 1);

    for (size_t i = 0; i < all.count; i++) {
        const struct process_share *share = &all.items[i]->share;
        estimate->total_bytes += all.items[i]->counted_bytes;
        if (share->from_pass)
            estimate->measured_bytes += share->anonymous_bytes + share->shared_bytes;
    }
    free(all.items);
}
