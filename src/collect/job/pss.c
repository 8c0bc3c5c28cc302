#include "collect/job/pss.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define TOLERATED_CHANGE_PERCENT 2

bool pss_parse_rollup(struct text rollup, struct process_share *share)
{
    int64_t anonymous_kib, shared_kib, total_kib;
    if (text_keyed_integer(rollup, "Pss_Anon", &anonymous_kib) &&
        text_keyed_integer(rollup, "Pss_Shmem", &shared_kib)) {
        share->anonymous_bytes = anonymous_kib * KIB;
        share->shared_bytes = shared_kib * KIB;
        return true;
    }
    if (!text_keyed_integer(rollup, "Pss", &total_kib))
        return false;
    /* Before Linux 5.3 there is one figure. Mapped files are taken to be shared like the rest. */
    const struct proc_memory *resident = &share->resident;
    int64_t resident_bytes = process_resident_bytes(resident) + resident->file_bytes;
    double part = resident_bytes ? (double)(total_kib * KIB) / (double)resident_bytes : 0;
    share->anonymous_bytes = (int64_t)(part * (double)resident->anonymous_bytes);
    share->shared_bytes = (int64_t)(part * (double)resident->shared_bytes);
    return true;
}

/* After vfork, the child shows its parent's whole address space as its own. */
static bool borrows_memory(const char *root, const struct pss_entry *entry,
                           const struct proc_stat *stat)
{
    if (!stat->has_not_executed)
        return false;
    long order = *root ? -1 : syscall(SYS_kcmp, entry->pid, entry->parent, KCMP_VM, 0, 0);
    if (order >= 0)
        return order == 0;
    /* A true fork does not copy the mappings of files, so its size differs. */
    struct proc_stat parent;
    return proc_stat_read(root, entry->parent, &parent) &&
           parent.stack_address == stat->stack_address &&
           parent.resident_pages == stat->resident_pages;
}

static void measure(const char *root, struct pss_entry *entry, struct buffer *scratch)
{
    struct process_share *share = &entry->share;
    struct proc_stat stat;
    if (!proc_stat_read(root, entry->pid, &stat) ||
        !file_read(scratch, "%s/proc/%d/status", root, entry->pid) ||
        !proc_memory_parse(buffer_text(scratch), &share->resident))
        return;
    share->faults = stat.faults;
    if (borrows_memory(root, entry, &stat))
        return;
    share->known = share->from_pass =
        file_read(scratch, "%s/proc/%d/smaps_rollup", root, entry->pid) &&
        pss_parse_rollup(buffer_text(scratch), share);
}

/* A process that exits, execs or unmaps raises the shares of those read after it. */
static int64_t bytes_moved_since(const char *root, struct pss_entry *entry)
{
    struct process_share *share = &entry->share;
    int64_t share_bytes = share->anonymous_bytes + share->shared_bytes;
    struct proc_stat stat;
    if (!proc_stat_read(root, entry->pid, &stat) || stat.stack_address != entry->stack_address) {
        *share = (struct process_share){0};
        return share_bytes;
    }
    int64_t before_bytes = process_resident_bytes(&share->resident) + share->resident.file_bytes;
    int64_t dropped_bytes = before_bytes - stat.resident_pages * sysconf(_SC_PAGESIZE);
    /* The two files round their per-CPU counts differently. */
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
        if (entry->share.known)
            moved_bytes += bytes_moved_since(pass->root, entry);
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
                               .stack_address = (*process)->stat.stack_address};
    if (!worker_start(&pass->worker, run, destroy, pass))
        pass->done = true;
    return pass;
}

void pss_pass_release(struct pss_pass *pass)
{
    pass->cancelled = true;
    worker_release(&pass->worker);
}
