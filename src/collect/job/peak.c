#include "collect/job/peak.h"

#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

#define THP_DIRECTORY "/sys/kernel/mm/transparent_hugepage"
/* Marks and current sizes are rounded differently, so small excesses mean nothing. */
#define NOISE_BYTES (512 * KIB)

/* For the whole node, which can only loosen the ceiling. */
static int64_t count_huge_pages(const char *root)
{
    static const char *const keys[] = {"thp_fault_alloc", "thp_collapse_alloc", "thp_file_alloc"};
    struct buffer vmstat = {0};
    int64_t total = 0, count;
    file_read(&vmstat, "%s/proc/vmstat", root);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_keyed_integer(buffer_text(&vmstat), keys[i], &count))
            total += count;
    buffer_free(&vmstat);
    return total;
}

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
    char *pattern = alloc_format("%s" THP_DIRECTORY "/hugepages-*kB", root);
    struct buffer setting = {0};
    glob_t sizes = {0};
    glob(pattern, GLOB_NOSORT, NULL, &sizes);
    for (size_t i = 0; i < sizes.gl_pathc; i++) {
        int64_t bytes = strtoll(strrchr(sizes.gl_pathv[i], '-') + 1, NULL, 10) * KIB;
        if (bytes > largest && bytes < huge &&
            file_read(&setting, "%s/enabled", sizes.gl_pathv[i]) &&
            !strstr(setting.bytes, "[never]"))
            largest = bytes;
    }
    globfree(&sizes);
    buffer_free(&setting);
    free(pattern);
    return largest;
}

void peak_init(struct peak *peak, const char *root)
{
    *peak = (struct peak){.root = root,
                          .huge_pages_at_start = count_huge_pages(root),
                          .bytes_per_fault = largest_fault_bytes(root)};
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
    int64_t huge_pages = at_least_zero(count_huge_pages(peak->root) - peak->huge_pages_at_start);
    return min64(bytes,
                 ceiling_bytes + (huge_pages ? huge_pages * huge_page_bytes(peak->root) : 0));
}

static void add_estimate(struct peak *peak, int64_t bytes, int64_t ceiling_bytes)
{
    if (bytes > peak->bytes)
        peak->bytes = max64(peak->bytes, below_ceiling(peak, bytes, ceiling_bytes));
}

void peak_add_sample(struct peak *peak, int64_t memory_bytes, const struct usage *step)
{
    peak->memory_before_bytes = peak->memory_bytes;
    peak->memory_bytes = memory_bytes;
    peak->ceiling_bytes =
        max64(peak->ceiling_bytes, peak->memory_before_bytes + faulted_in_bytes(peak, step));
    peak_add_measurement(peak, memory_bytes);
}

void peak_add_measurement(struct peak *peak, int64_t bytes)
{
    peak->bytes = max64(peak->bytes, bytes);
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

    /* The others are taken to have held the less of what they held at the two samples. A fork
     * starts with its parent's pages as its mark, so for a new one nothing is added. */
    bool new_fork = process->is_new && process->stat.has_not_executed;
    int64_t with_others =
        min64(peak->memory_bytes + above_now, peak->memory_before_bytes + above_before);
    add_estimate(peak, new_fork ? own_bytes : max64(own_bytes, with_others), peak->ceiling_bytes);
    return min64(own_bytes, peak->bytes);
}

/* Its mark is the highest among itself and its descendants, and outlasts exec. So it may be one
 * that it inherited by fork, and is added to nothing. */
int64_t peak_add_reaped(struct peak *peak, const struct reaped_child *child)
{
    if (child->high_water_bytes <= peak->largest_mark_bytes)
        return 0;
    int64_t own_bytes = child->high_water_bytes - peak->largest_mapped_bytes;
    /* Its usage has not been through a tick yet, and covers its whole life. */
    int64_t ceiling_bytes = peak->memory_bytes + faulted_in_bytes(peak, &child->total);
    add_estimate(peak, own_bytes, ceiling_bytes);
    return min64(own_bytes, peak->bytes);
}

void peak_add_cgroup(struct peak *peak, const struct cgroup_usage *now,
                     const struct cgroup_usage *before, const struct usage *step,
                     int64_t offset_bytes)
{
    if (now->charged_peak_bytes <= before->charged_peak_bytes || !now->charged_bytes)
        return;
    /* Whatever was read or written may have sat in the cache at that moment, and been deleted. */
    int64_t traffic_bytes = step->of[USAGE_READ_BYTES] + step->of[USAGE_WRITE_BYTES];
    int64_t other_bytes = max64(now->charged_bytes - now->memory_bytes,
                                before->charged_bytes - before->memory_bytes + traffic_bytes);
    add_estimate(peak, now->charged_peak_bytes - other_bytes - offset_bytes, peak->ceiling_bytes);
}
