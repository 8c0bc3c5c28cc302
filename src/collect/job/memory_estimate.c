#include "collect/job/memory_estimate.h"

#include <unistd.h>

#include "base/array.h"
#include "base/number.h"

#define FAMILY_OF_OPAQUE_ORPHANS 0

/* An opaque process hides its stack's address, but not whether it is a fork of its parent. */
static int64_t family_of(const struct process_set *set, const struct process *process)
{
    for (int depth = 0; process && depth < PROC_MAX_DEPTH; depth++) {
        if (!process_is_opaque(process))
            return process->stat.stack_address;
        if (!process->stat.has_not_executed)
            return -process->pid;
        process = process_set_find(set, process->stat.parent);
    }
    return FAMILY_OF_OPAQUE_ORPHANS;
}

static int by_family_then_age(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left, *b = *(struct process *const *)right;
    int family = COMPARE(a->family, b->family);
    int age = COMPARE(a->stat.start_ticks, b->stat.start_ticks);
    return family ? family : age ? age : a->pid - b->pid;
}

static int64_t faulted_bytes(const struct process *process, bool is_measured)
{
    int64_t faults = process->stat.faults - (is_measured ? process->share.faults : 0);
    return faults * sysconf(_SC_PAGESIZE);
}

/* A fork that has not been measured has, for sure, what it holds beyond its parent. The parent may
 * have shrunk since, so the fork must also have faulted that much in. */
static int64_t fresh_fork_bytes(const struct process_set *set, const struct process *process)
{
    const struct process *parent = process_set_find(set, process->stat.parent);
    int64_t anonymous_bytes = process->memory.anonymous_bytes;
    int64_t most_bytes = min64(anonymous_bytes, faulted_bytes(process, false));
    bool is_opaque = process_is_opaque(process);
    if (!parent || parent->family != process->family || !parent->memory.high_water_bytes)
        return is_opaque ? most_bytes : 0;
    int64_t bytes =
        min64(at_least_zero(anonymous_bytes - parent->memory.anonymous_bytes), most_bytes);
    /* No pass will ever find the huge pages that it got with few faults. */
    return is_opaque ? max64(bytes, anonymous_bytes - parent->memory.high_water_bytes) : bytes;
}

/* Writing to a shared page copies it, which shows as a fault and not as growth. */
static void add_doubt(struct memory_estimate *estimate, const struct process *process,
                      bool can_measure)
{
    const struct process_share *share = &process->share;
    bool known = share->known && can_measure;
    int64_t anonymous_bytes = process->memory.anonymous_bytes;
    int64_t grown_bytes =
        known ? anonymous_bytes - share->resident.anonymous_bytes : process->counted_bytes;
    int64_t uncounted_bytes = at_least_zero(anonymous_bytes - process->counted_bytes);
    int64_t copied_bytes = min64(
        at_least_zero(faulted_bytes(process, known) - at_least_zero(grown_bytes)), uncounted_bytes);
    estimate->likely_missed_bytes += copied_bytes;
    if (!can_measure)
        return;
    /* Its relatives may still hold what it has freed. */
    int64_t freed_bytes = at_least_zero(-grown_bytes);
    estimate->doubt_bytes += known ? copied_bytes + freed_bytes : uncounted_bytes;
    estimate->doubt_bytes += llabs(process->memory.swap_bytes - share->resident.swap_bytes);
}

static void count_family(struct memory_estimate *estimate, const struct process_set *set,
                         struct process **members, size_t count)
{
    /* Shares add up to the whole only if every member's can be read. */
    bool any_known = false, can_measure = true;
    for (size_t i = 0; i < count; i++) {
        any_known |= members[i]->share.known;
        can_measure &= !process_is_opaque(members[i]);
    }
    any_known &= can_measure;
    struct process *largest = members[0];
    int64_t sum_bytes = 0, swap_bytes = 0, most_swap_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *process = members[i];
        const struct process_share *share = &process->share;
        int64_t anonymous_bytes = process->memory.anonymous_bytes;
        int64_t grown_bytes = anonymous_bytes - share->resident.anonymous_bytes;
        if (share->known && can_measure)
            process->counted_bytes = at_least_zero(share->anonymous_bytes + grown_bytes);
        else
            process->counted_bytes =
                i == 0 && !any_known ? anonymous_bytes : fresh_fork_bytes(set, process);
        process->is_sharer = can_measure;
        sum_bytes += process->counted_bytes;
        add_doubt(estimate, process, can_measure);
        if (anonymous_bytes > largest->memory.anonymous_bytes)
            largest = process;
        swap_bytes += min64(share->swap_bytes, process->memory.swap_bytes);
        most_swap_bytes = max64(most_swap_bytes, process->memory.swap_bytes);
    }
    largest->counted_bytes += at_least_zero(largest->memory.anonymous_bytes - sum_bytes);
    estimate->swap_bytes += max64(swap_bytes, most_swap_bytes);
}

/* Its share is known for as long as it stays alone, and is the start of its family's. */
static void count_alone(struct memory_estimate *estimate, struct process *process)
{
    struct process_share *share = &process->share;
    process->counted_bytes = process->memory.anonymous_bytes;
    share->known = true;
    share->anonymous_bytes = share->resident.anonymous_bytes = process->memory.anonymous_bytes;
    share->swap_bytes = share->resident.swap_bytes = process->memory.swap_bytes;
    share->faults = process->stat.faults;
    estimate->swap_bytes += share->swap_bytes;
}

static void subtract_lazy_pages(struct memory_estimate *estimate, struct process *process,
                                const struct lazy_pages *lazy)
{
    int64_t lazy_bytes = lazy_pages_estimate_bytes(lazy, process);
    int64_t repeated_bytes = min64(process->segments.repeated_bytes, process->memory.shared_bytes);
    estimate->lazy_bytes += min64(lazy_bytes, process->counted_bytes);
    process->counted_bytes = at_least_zero(process->counted_bytes - lazy_bytes);
    estimate->surplus_bytes = max64(estimate->surplus_bytes, lazy_bytes + repeated_bytes);
}

/* Any two processes can map the same shared memory, so its growth counts only once measured. */
static void count_shared(struct memory_estimate *estimate, const process_list *all,
                         const struct segments *segments)
{
    struct process *largest = NULL;
    int64_t sum_bytes = 0, largest_bytes = 0, views = 0;
    EACH (process, *all)
        views += ((*process)->memory.shared_bytes > 0) + ((*process)->segments.repeated_bytes > 0);
    for (size_t i = 0; i < all->count; i++) {
        struct process *process = all->items[i];
        int64_t shared_bytes = process->memory.shared_bytes;
        int64_t part_bytes = min64(process->share.shared_bytes, shared_bytes);
        int64_t mapped_bytes = segments_mapped_bytes(segments, process);
        process->counted_bytes += part_bytes;
        sum_bytes += part_bytes;
        if (views > 1 && !process_is_opaque(process)) {
            estimate->doubt_bytes += llabs(shared_bytes - process->share.resident.shared_bytes);
            process->is_sharer |= shared_bytes > 0;
        }
        if (mapped_bytes > largest_bytes) {
            largest = process;
            largest_bytes = mapped_bytes;
        }
    }
    if (largest)
        largest->counted_bytes += at_least_zero(largest_bytes - sum_bytes);
    int64_t mapped_bytes = max64(sum_bytes, largest_bytes);
    estimate->unmapped_bytes = segments_unmapped_bytes(segments, mapped_bytes);
    estimate->shared_bytes = mapped_bytes + estimate->unmapped_bytes;
}

/* The kernel tells which of these pages are shared, but not among how many. */
static void count_hugetlb(struct memory_estimate *estimate, const process_list *all)
{
    int64_t most_shared_bytes = 0, users = 0;
    EACH (process, *all)
        users += (*process)->memory.hugetlb_bytes > 0;
    for (size_t i = 0; users && i < all->count; i++) {
        struct process *process = all->items[i];
        int64_t bytes = process->memory.hugetlb_bytes;
        int64_t private_bytes = min64(process->share.private_hugetlb_bytes, bytes);
        estimate->hugetlb_bytes += private_bytes;
        most_shared_bytes = max64(most_shared_bytes, bytes - private_bytes);
        if (users > 1 && bytes && !process_is_opaque(process)) {
            estimate->hugetlb_doubt_bytes += llabs(bytes - process->share.resident.hugetlb_bytes);
            process->is_sharer = true;
        }
    }
    estimate->hugetlb_bytes += most_shared_bytes;
}

struct memory_estimate memory_estimate_make(const struct process_set *set,
                                            const struct lazy_pages *lazy,
                                            const struct segments *segments)
{
    struct memory_estimate estimate = {0};
    process_list all = {0};
    EACH_PROCESS (process, set) {
        process->counted_bytes = 0;
        process->is_sharer = false;
        process->family = family_of(set, process);
        if (process->memory.high_water_bytes)
            *ARRAY_ADD(all) = process;
    }
    ARRAY_SORT(all, by_family_then_age);

    for (size_t first = 0, end; first < all.count; first = end) {
        for (end = first; end < all.count && all.items[end]->family == all.items[first]->family;)
            end++;
        if (end - first == 1)
            count_alone(&estimate, all.items[first]);
        else
            count_family(&estimate, set, all.items + first, end - first);
    }
    EACH (process, all)
        subtract_lazy_pages(&estimate, *process, lazy);
    count_shared(&estimate, &all, segments);
    count_hugetlb(&estimate, &all);

    estimate.total_bytes = estimate.unmapped_bytes;
    for (size_t i = 0; i < all.count; i++) {
        const struct process_share *share = &all.items[i]->share;
        estimate.total_bytes += all.items[i]->counted_bytes;
        estimate.sharers += all.items[i]->is_sharer;
        if (share->from_pass)
            estimate.measured_bytes += share->anonymous_bytes + share->shared_bytes;
    }
    free(all.items);
    return estimate;
}
