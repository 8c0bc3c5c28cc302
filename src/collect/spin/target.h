/* A busy process that may spin: its code, its threads, and what their samples have shown. The
 * functions that read it can block. */
#pragma once

#include "collect/spin/code_map.h"
#include "collect/spin/go_locks.h"
#include "collect/spin/tally.h"

/* All times in this folder are since boot, as the start of a process is. */
struct spin_thread {
    pid_t id;
    int64_t cpu_ns, switches, read_ns;
    double cores;               /* between its latest two readings */
    double busy_cores;          /* the same when it was last busy; 0 if that is long ago */
    double switches_per_second; /* of its CPU time */
    int64_t busy_ns, sampled_ns;
    struct spin_amounts found; /* in cores */
};

struct spin_target {
    pid_t pid;

    /* As of the tick that starts a pass. */
    pid_t memory_pid;
    int64_t start_ns, noted_ns, cpu_ns, own_system_ns, stack_address, file_bytes;
    int64_t system_ns, calls;
    double cores, system_cores, own_system_ratio;
    double other_system_cores; /* in the kernel, beyond its page faults, reads and writes */
    bool may_be_parallel, has_one_thread;
    bool may_hide_waits; /* it has threads, or much of that time in the kernel */

    struct code_map map;
    /* As of the latest reading of the map. */
    int64_t mapped_stack_address, mapped_file_bytes, mapped_cpu_ns;
    bool was_parallel;
    int64_t map_pause_ns; /* of its CPU time */

    ARRAY(struct spin_thread) threads; /* by id */
    int64_t listed_ns;
    size_t next_thread;
    int64_t first_sampled_ns, due_ns;
    int64_t still_passes;        /* in a row, in which its samples showed no progress */
    int64_t passes_in_vain;      /* in a row, which found no wait */
    double sampled_system_ratio; /* of other_system_cores to cores, at the latest pass */
    bool is_memory_hidden;
    double by_runtime[CODE_RUNTIMES];
    /* In cores. Few samples end a call, so earlier passes count too. */
    double in_calls[CALL_KIND_COUNT], in_kernel;
    struct go_locks go_locks;
    struct spin_ratios ratios;
    UT_hash_handle hh;
};

bool spin_target_needs_map(const struct spin_target *target);
bool spin_target_needs_samples(const struct spin_target *target, int64_t now_ns);
void spin_target_read_map(struct spin_target *target, code_files *files, const char *root);
/* Finds out which threads are busy, from a bounded number of them. Returns that number. */
size_t spin_target_read_threads(struct spin_target *target, const char *root);
/* Sets the thread's rate of switches to that since its latest reading. */
void spin_target_recount_switches(const struct spin_target *target, struct spin_thread *thread,
                                  const char *root);
/* False if it has no MPI, no thread that could spin for another, and no kernel time to explain. */
bool spin_target_is_worth_samples(const struct spin_target *target);
/* Returns -1 if that is refused. The caller closes it. */
int spin_target_open_memory(struct spin_target *target);
/* Does nothing unless it is a Go program. */
void spin_target_look_at_go_locks(struct spin_target *target);
/* Notes whether it could wait outside any runtime, after its figures were brought up to date. */
void spin_target_note_suspicion(struct spin_target *target, int64_t threads);
/* Sets its ratios from its threads' latest samples, if there are any. */
void spin_target_estimate(struct spin_target *target);
/* Sets its ratios to say how much of its time could be spinning, for want of samples. */
void spin_target_give_up(struct spin_target *target);
void spin_target_free(struct spin_target *target);
