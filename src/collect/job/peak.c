#include "collect/job/peak.h"

#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

#define THP_DIRECTORY "/sys/kernel/mm/transparent_hugepage"
/* Marks and current sizes are rounded differently, so small excesses mean nothing. */
#define NOISE_BYTES (512 * KIB)

static int64_t huge_page_bytes(const char *root)
{
    int64_t bytes = 2 * MIB;
    file_read_integer(&bytes, "%s" THP_DIRECTORY "/hpage_pmd_size", root);
    return bytes;
}

/* Since Linux 6.8, a site can have one fault bring in a mid-sized page, which vmstat omits. */
static int64_t largest_fault_bytes(const char *root)
{
    int64_t largest = sysconf(_SC_PAGESIZE), huge = huge_page_bytes(root);
    string_list sizes = file_list_paths("hugepages-*kB", "%s" THP_DIRECTORY, root);
    struct buffer setting = {0};
    EACH (size, sizes) {
        int64_t bytes = strtoll(strrchr(*size, '-') + 1, NULL, 10) * KIB;
        if (bytes > largest && bytes < huge && file_read_piece(&setting, "%s/enabled", *size) &&
            !strstr(setting.bytes, "[never]"))
            largest = bytes;
    }
    string_list_free(&sizes);
    buffer_free(&setting);
    return largest;
}

void peak_init(struct peak *peak, const char *root, const struct page_events *at_start)
{
    *peak = (struct peak){.root = root,
                          .huge_pages_at_start = at_start->huge_pages,
                          .bytes_per_fault = largest_fault_bytes(root)};
}

void peak_restart(struct peak *peak)
{
    *peak = (struct peak){.root = peak->root,
                          .bytes = peak->now.memory_bytes,
                          .now = peak->now,
                          .huge_pages_at_start = peak->huge_pages_at_start,
                          .bytes_per_fault = peak->bytes_per_fault};
}

/* Faults that dirtied a mapped file brought in no memory. They show as bytes written for storage
 * that no write call accounts for; each call may round up to a page. */
static int64_t faulted_in_bytes(const struct peak *peak, const struct usage *step)
{
    int64_t by_calls =
        step->of[USAGE_WRITTEN_CHARS] + step->of[USAGE_WRITE_CALLS] * sysconf(_SC_PAGESIZE);
    int64_t by_mapping = at_least_zero(step->of[USAGE_WRITE_BYTES] - by_calls);
    return at_least_zero(step->of[USAGE_FAULTS] * peak->bytes_per_fault - by_mapping);
}

static int64_t below_ceiling(const struct peak *peak, int64_t bytes, int64_t ceiling_bytes)
{
    if (bytes <= ceiling_bytes)
        return bytes;
    /* They are counted for the whole node, which can only loosen the ceiling. */
    int64_t huge_pages =
        at_least_zero(page_events_read(peak->root).huge_pages - peak->huge_pages_at_start);
    return min64(bytes,
                 ceiling_bytes + (huge_pages ? huge_pages * huge_page_bytes(peak->root) : 0));
}

static int64_t below_cap(const struct peak *peak, int64_t bytes)
{
    return peak->now.cap_bytes ? min64(bytes, peak->now.cap_bytes) : bytes;
}

static void add_estimate(struct peak *peak, int64_t bytes, int64_t ceiling_bytes)
{
    if (bytes > peak->bytes)
        peak->bytes = max64(peak->bytes, below_ceiling(peak, bytes, ceiling_bytes));
}

void peak_add_sample(struct peak *peak, const struct peak_sample *sample)
{
    peak->before = peak->now;
    peak->now = *sample;
    int64_t faulted_bytes = faulted_in_bytes(peak, &sample->step);
    int64_t unseen_bytes = min64(sample->unseen_faults * peak->bytes_per_fault, faulted_bytes);
    peak->ceiling_bytes = max64(peak->ceiling_bytes, peak->before.memory_bytes + faulted_bytes);
    peak->unseen_bytes = max64(peak->unseen_bytes, unseen_bytes);
    peak->unseen_together_bytes =
        max64(peak->unseen_together_bytes, peak->before.memory_bytes + unseen_bytes);
    peak->most_sampled_bytes = max64(peak->most_sampled_bytes, sample->memory_bytes);
    peak->largest_surplus_bytes = max64(peak->largest_surplus_bytes, sample->surplus_bytes);
    peak->tick_rises_bytes = peak->recent_bytes = 0;
    peak_add_recent(peak, sample->memory_bytes);
}

void peak_add_measurement(struct peak *peak, int64_t bytes)
{
    peak->bytes = max64(peak->bytes, bytes);
}

void peak_add_recent(struct peak *peak, int64_t bytes)
{
    peak->recent_bytes = max64(peak->recent_bytes, bytes);
    peak_add_measurement(peak, bytes);
}

int64_t peak_add_process(struct peak *peak, const struct process *process)
{
    const struct proc_memory *now = &process->memory, *before = &process->memory_before;
    peak->largest_mark_bytes = max64(peak->largest_mark_bytes, now->high_water_bytes);
    peak->largest_mapped_bytes = max64(peak->largest_mapped_bytes, now->file_bytes);
    int64_t own_bytes = now->high_water_bytes - max64(now->file_bytes, before->file_bytes);
    int64_t above_now = own_bytes - process_resident_bytes(now);
    int64_t above_before = own_bytes - process_resident_bytes(before);
    if (now->high_water_bytes <= before->high_water_bytes || above_now < NOISE_BYTES)
        return 0;

    own_bytes -= max64(peak->now.surplus_bytes, peak->before.surplus_bytes);

    /* It may only have mapped shared memory that is counted already. */
    int64_t counted_bytes = max64(peak->now.mapped_shared_bytes, peak->before.mapped_shared_bytes);
    counted_bytes = at_least_zero(counted_bytes - now->shared_bytes);
    peak->tick_rises_bytes += at_least_zero(above_now - counted_bytes);
    peak->rises_together_bytes =
        max64(peak->rises_together_bytes,
              min64(peak->now.memory_bytes + peak->tick_rises_bytes, peak->ceiling_bytes));

    /* The others are taken to have held the less of what they held at the two samples. A fork
     * starts with its parent's pages as its mark, so for a new one nothing is added. */
    bool new_fork = process->is_new && process->stat.has_not_executed;
    int64_t with_others =
        min64(peak->now.memory_bytes + above_now, peak->before.memory_bytes + above_before) -
        counted_bytes;
    int64_t bytes = below_cap(peak, new_fork ? own_bytes : max64(own_bytes, with_others));
    add_estimate(peak, bytes, peak->ceiling_bytes);
    int64_t recent_ceiling_bytes =
        peak->before.memory_bytes + faulted_in_bytes(peak, &peak->now.step);
    peak_add_recent(peak, below_ceiling(peak, min64(bytes, peak->bytes), recent_ceiling_bytes));
    return min64(own_bytes, peak->bytes);
}

/* Its mark is the highest among itself and its descendants, and outlasts exec. So it may be one
 * that it inherited by fork, and is added to nothing. */
int64_t peak_add_reaped(struct peak *peak, const struct reaped_child *child,
                        const struct usage *step, int64_t freed_bytes)
{
    int64_t mark_bytes = child->high_water_bytes, faulted_bytes = faulted_in_bytes(peak, step);
    peak->reaped_mark_bytes = max64(peak->reaped_mark_bytes, mark_bytes);
    if (mark_bytes <= peak->largest_mark_bytes)
        return 0;
    /* A mark far above those seen, with faults to match, owes nothing to the files seen mapped. */
    bool is_anothers = mark_bytes / 11 > peak->largest_mark_bytes / 10 &&
                       max64(peak->unseen_bytes, faulted_bytes) > mark_bytes - mark_bytes / 10;
    int64_t own_bytes =
        mark_bytes - (is_anothers ? 0 : peak->largest_mapped_bytes + peak->largest_surplus_bytes);
    own_bytes -= min64(freed_bytes, mark_bytes - peak->largest_mark_bytes);
    add_estimate(peak, own_bytes,
                 max64(peak->ceiling_bytes, peak->now.memory_bytes + faulted_bytes));
    return min64(own_bytes, peak->bytes);
}

void peak_add_cgroup(struct peak *peak, const struct cgroup_usage *now,
                     const struct cgroup_usage *before, int64_t offset_bytes)
{
    if (!now->charged_bytes)
        return;
    /* Pages that are being unmapped are no longer memory but still charged, as if they were cache.
     * So a rise gets a second look, a sample later. */
    if (peak->group_rise_other_bytes)
        add_estimate(
            peak,
            before->charged_peak_bytes - offset_bytes -
                max64(now->charged_bytes - now->memory_bytes, peak->group_rise_other_bytes),
            peak->ceiling_bytes);
    peak->group_rise_other_bytes = 0;
    if (now->charged_peak_bytes <= before->charged_peak_bytes)
        return;
    /* Whatever was read or written may have sat in the cache at that moment, and been deleted. */
    const struct usage *step = &peak->now.step;
    int64_t traffic_bytes = step->of[USAGE_READ_BYTES] + step->of[USAGE_WRITE_BYTES];
    peak->group_rise_other_bytes =
        max64(now->cache_bytes, before->charged_bytes - before->memory_bytes + traffic_bytes);
    int64_t other_bytes =
        max64(now->charged_bytes - now->memory_bytes, peak->group_rise_other_bytes);
    add_estimate(peak, now->charged_peak_bytes - other_bytes - offset_bytes, peak->ceiling_bytes);
}

int64_t peak_if_simultaneous(const struct peak *peak, size_t cores)
{
    int64_t at_once_bytes = peak->reaped_mark_bytes * max64((int64_t)cores, 2);
    int64_t unseen_bytes =
        min64(peak->unseen_together_bytes, peak->most_sampled_bytes + at_once_bytes);
    return below_cap(peak, max64(unseen_bytes, peak->rises_together_bytes));
}
