#include "collect/job/pss.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define TOLERATED_CHANGE_PERCENT 2

static int64_t bytes_or(struct text rollup, const char *key, int64_t otherwise_bytes)
{
    int64_t kib;
    return text_keyed_integer(rollup, key, &kib) ? kib * KIB : otherwise_bytes;
}

bool pss_parse_rollup(struct text rollup, struct process_share *share)
{
    const struct proc_memory *resident = &share->resident;
    int64_t total_bytes = bytes_or(rollup, "Pss", -1), size_bytes = process_size_bytes(resident);
    if (total_bytes < 0)
        return false;
    /* Before Linux 5.3 there is one figure. Mapped files are taken to be shared like the rest. */
    share->anonymous_bytes = bytes_or(
        rollup, "Pss_Anon", scale_by_ratio(resident->anonymous_bytes, total_bytes, size_bytes));
    share->shared_bytes = bytes_or(rollup, "Pss_Shmem",
                                   scale_by_ratio(resident->shared_bytes, total_bytes, size_bytes));
    share->swap_bytes = bytes_or(rollup, "SwapPss", 0);
    share->private_hugetlb_bytes = bytes_or(rollup, "Private_Hugetlb", 0);

    /* LazyFree is not divided among the sharers. Such pages are clean, which shows how many of them
     * can be private. */
    int64_t lazy_bytes = bytes_or(rollup, "LazyFree", 0);
    int64_t private_bytes = min64(lazy_bytes, bytes_or(rollup, "Private_Clean", 0));
    share->lazy_checked_bytes = bytes_or(rollup, "Anonymous", resident->anonymous_bytes);
    share->lazy_bytes = private_bytes + scale_by_ratio(lazy_bytes - private_bytes,
                                                       share->anonymous_bytes - private_bytes,
                                                       share->lazy_checked_bytes - private_bytes);
    return true;
}

/* After vfork, the child shows its parent's whole address space as its own. */
static bool borrows_memory(const char *root, const struct pss_entry *entry,
                           const struct proc_stat *stat)
{
    if (!stat->has_not_executed)
        return false;
    long order = *root ? -1 : syscall(SYS_kcmp, entry->memory_pid, entry->parent, KCMP_VM, 0, 0);
    if (order >= 0)
        return order == 0;
    /* A true fork does not copy the mappings of files, so its size differs. */
    struct proc_stat parent;
    return proc_stat_read(root, entry->parent, &parent) &&
           parent.stack_address == stat->stack_address &&
           parent.resident_pages == stat->resident_pages;
}

static bool read_sizes(const char *root, const struct pss_entry *entry, struct buffer *scratch,
                       struct proc_stat *stat, struct proc_memory *memory)
{
    return proc_stat_read(root, entry->memory_pid, stat) &&
           file_read(scratch, "%s/proc/%d/status", root, entry->memory_pid) &&
           proc_memory_parse(buffer_text(scratch), memory);
}

static void measure(const char *root, struct pss_entry *entry, struct buffer *scratch)
{
    struct process_share *share = &entry->share;
    struct proc_stat stat;
    if (!read_sizes(root, entry, scratch, &stat, &share->resident))
        return;
    share->faults = stat.faults;
    if (borrows_memory(root, entry, &stat))
        return;
    /* The process also waits while this thread is kept from a core. */
    int64_t start_ns = clock_now_ns();
    share->known = share->from_pass =
        file_read(scratch, "%s/proc/%d/smaps_rollup", root, entry->memory_pid) &&
        pss_parse_rollup(buffer_text(scratch), share);
    entry->reading_ns = clock_now_ns() - start_ns;
}

/* A process that exits, execs or unmaps raises the shares of those read after it. Returns by how
 * much it can have done so. */
static int64_t correct_for_changes(const char *root, struct pss_entry *entry,
                                   struct buffer *scratch)
{
    struct process_share *share = &entry->share;
    int64_t share_bytes = share->anonymous_bytes + share->shared_bytes;
    struct proc_stat stat;
    struct proc_memory now;
    if (!read_sizes(root, entry, scratch, &stat, &now) ||
        stat.stack_address != entry->stack_address) {
        *share = (struct process_share){0};
        return share_bytes;
    }
    entry->runs |= stat.state != 'S' || stat.faults != share->faults;
    /* Pages that it has mapped during the pass can be wholly in the shares of those read before. */
    int64_t mapped_bytes = at_least_zero(now.shared_bytes - entry->shared_before_bytes);
    share->shared_bytes = at_least_zero(share->shared_bytes - mapped_bytes);
    int64_t dropped_bytes = process_size_bytes(&share->resident) - process_size_bytes(&now);
    share->resident.shared_bytes = min64(share->resident.shared_bytes, entry->shared_before_bytes);
    /* The kernel's per-CPU counts are only roughly summed. */
    return dropped_bytes > 4 * MIB ? min64(dropped_bytes, share_bytes) : 0;
}

static void run(void *state)
{
    struct pss_pass *pass = state;
    struct buffer scratch = {0};
    int64_t total_bytes = 0, moved_bytes = 0;
    for (size_t i = 0; i < pass->entries.count && !pass->cancelled; i++)
        measure(pass->root, &pass->entries.items[i], &scratch);
    EACH (entry, pass->entries) {
        total_bytes += entry->share.anonymous_bytes + entry->share.shared_bytes;
        if (entry->is_sharer && entry->share.known)
            moved_bytes += correct_for_changes(pass->root, entry, &scratch);
        else if (!entry->is_sharer && !entry->share.known) /* it ended before it was read */
            moved_bytes += entry->counted_bytes;
    }
    buffer_free(&scratch);
    pass->consistent = moved_bytes * 100 <= total_bytes * TOLERATED_CHANGE_PERCENT;
    pass->cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    pass->done = true;
}

static void destroy(void *state)
{
    struct pss_pass *pass = state;
    free(pass->entries.items);
    free(pass);
}

struct pss_pass *pss_pass_start(const char *root, process_list processes)
{
    struct pss_pass *pass = alloc_zeroed(1, sizeof *pass);
    pass->root = root;
    EACH (process, processes)
        *ARRAY_ADD(pass->entries) =
            (struct pss_entry){.pid = (*process)->pid,
                               .parent = (*process)->stat.parent,
                               .memory_pid = (*process)->memory_pid,
                               .stack_address = (*process)->stat.stack_address,
                               .counted_bytes = (*process)->counted_bytes,
                               .shared_before_bytes = (*process)->memory.shared_bytes,
                               .is_sharer = (*process)->is_sharer,
                               .runs = process_has_run(*process)};
    if (!worker_start(&pass->worker, run, destroy, pass))
        pass->done = true;
    return pass;
}

void pss_pass_release(struct pss_pass *pass)
{
    pass->cancelled = true;
    worker_release(&pass->worker);
}
