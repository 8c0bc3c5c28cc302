/* One process, read again only when its CPU clock shows that it has run. */
#pragma once

#include <time.h>
#include <uthash.h>

#include "collect/collector.h"
#include "collect/job/usage.h"
#include "kernel/proc_parse.h"

enum process_file {
    PROCESS_STAT,
    PROCESS_STATUS,
    PROCESS_IO,
    PROCESS_CHILDREN,
    PROCESS_FILES,
};

/* Its part of the pages that it may share, as of the last time that was known. */
struct process_share {
    bool known;
    bool from_pass; /* measured together with its relatives */
    bool has_run;   /* since then */
    int64_t anonymous_bytes, shared_bytes, swap_bytes, private_hugetlb_bytes;
    /* The lazily freed part of `anonymous_bytes`, and the anonymous size that this holds for. */
    int64_t lazy_bytes, lazy_checked_bytes;
    struct proc_memory resident;
    int64_t faults;
};

/* Its shared memory at the last scan, and the length of the mappings that repeat others. */
struct process_segments {
    int64_t resident_bytes, repeated_bytes;
    bool had_none_open; /* which holds until it runs */
    int64_t cpu_ns;
};

enum spin_runtime {
    RUNTIME_NONE,
    RUNTIME_MPI,
    RUNTIME_NCCL,
    RUNTIME_OPENMP,
    RUNTIME_BLAS,
    RUNTIME_OWN, /* any other loop that only waits */
};

/* The latest estimates of how much of its time spins. */
struct spin_ratios {
    bool is_known;
    bool is_still; /* it only waits: no sample found it in the program, or copying a message */
    double user, system; /* of its time in that mode */
    double messages;     /* of its spinning, the part in MPI or NCCL */
    double undetermined; /* of all its CPU time */
    /* A bit for each 64th of a second or so that its first thread spent in MPI or NCCL. They are of
     * the same moments in all processes with the same time here; it is 0 if they are unknown. */
    uint64_t message_moments;
    int64_t moments_ns;
    double first_thread;             /* of that thread's CPU time, the part in OpenMP's waits */
    bool all_spin_alike;             /* each of its busy threads spins in such a loop of its own */
    double lock_calls, lookup_calls; /* of its time in the kernel */
    bool are_go_locks_free;          /* it is a Go program, and no goroutines queue for a mutex */
    enum spin_runtime runtime;
};

/* Estimated parts of its own CPU time so far. */
struct process_spin {
    int64_t spinning_ns;       /* in a runtime's waits */
    int64_t system_ns;         /* the part of that in the kernel */
    int64_t messages_ns;       /* the part of spinning_ns in MPI or NCCL */
    int64_t undetermined_ns;   /* it has such a runtime, and could not be sampled */
    enum spin_runtime runtime; /* the one in which it spins most */

    struct spin_ratios ratios;
    int64_t counted_ns, counted_system_ns; /* its CPU time that the parts above cover */
};

/* Its place among the ranks, and what it has added to its rank's figures. */
struct process_rank {
    int number;     /* -1 if it belongs to none */
    int numbering;  /* which launcher's variable gave it a number, from 1; a launcher has it too */
    int counted_in; /* 1 more than the number of the rank that it is counted in; -1 for any */
    bool is_known;
    int64_t stack_address; /* of the program whose variables were read */
    int64_t cpu_ns, counted_ns, messages_ns, undetermined_ns;
};

struct process {
    pid_t pid;
    pid_t memory_pid; /* once its first thread has ended, only the others show its memory */
    clockid_t clock;
    bool has_clock;
    int64_t own_cpu_ns;

    /* About the latest refresh. The rest of this group holds only if `changed`. */
    bool changed, is_new;
    int64_t own_cpu_step_ns, own_faults_step;
    struct usage inflow; /* growth that can have come from children that it waited for */
    struct proc_memory memory_before;

    struct proc_stat stat;
    struct proc_memory memory;
    struct usage total; /* its own, and that of the children that it has waited for */
    bool gone, reaped_by_monitor, io_denied;
    int64_t read_ns, memory_read_ns;
    int child_scans_owed;
    int64_t children_listed_ns;
    bool has_unlisted_children; /* it may have, since it has run while the node forked */

    struct process_spin spin;
    struct process_rank rank;
    struct process_share share;
    struct process_segments segments;
    int64_t family;          /* the same for all forks of one exec */
    bool is_sharer;          /* it may share pages, and a pass can tell */
    int64_t unplaced_cpu_ns; /* not yet given to a core */
    int64_t counted_bytes;   /* its part of the job's memory */

    bool is_pinned, was_read;
    bool is_forced;                        /* its latest reading was not because it had run */
    unsigned char readings[PROCESS_FILES]; /* because it had run, up to what earns a descriptor */
    int fds[PROCESS_FILES];
    UT_hash_handle hh;
};

typedef ARRAY(struct process *) process_list;

/* What reading a process needs, shared by all those of a set. */
struct process_source {
    const char *root;
    int spare_descriptors;
    pid_t reporter; /* it has told us the exact CPU time of the children that it waited for */
    int64_t reporter_children_cpu_ns;
    bool lacked_descriptors;
    pid_t hidden; /* the latest that was alive, but that /proc would not show; 0 if none */
    struct buffer scratch;
};

void process_source_init(struct process_source *source, const char *root);
/* NULL if it is gone. `pinned` keeps its files open, so that they still read when it is a zombie.
 */
struct process *process_open(struct process_source *source, pid_t pid, bool pinned, int64_t now_ns);
/* The same, without reading it. Its first refresh must be forced. */
struct process *process_new(const struct process_source *source, pid_t pid, bool pinned);
void process_refresh(struct process_source *source, struct process *process, bool forced,
                     int64_t now_ns);
/* Adds the children of all its threads. False if the kernel has no such list. */
bool process_list_children(struct process_source *source, struct process *process, pid_list *out);
void process_close(struct process_source *source, struct process *process);

/* Anonymous and shared memory, with no regard for who else maps it. */
static inline int64_t process_resident_bytes(const struct proc_memory *memory)
{
    return memory->anonymous_bytes + memory->shared_bytes;
}

/* With its mapped files. */
static inline int64_t process_size_bytes(const struct proc_memory *memory)
{
    return process_resident_bytes(memory) + memory->file_bytes;
}

/* Whether we may not see its mappings, as with a setuid or other non-dumpable process. */
static inline bool process_is_opaque(const struct process *process)
{
    return !process->stat.stack_address;
}

/* Since the refresh before the latest. */
static inline bool process_has_run(const struct process *process)
{
    return process->changed && process->own_cpu_step_ns > 0;
}
