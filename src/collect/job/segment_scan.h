/* Lists, on a thread of its own, the segments of shared memory that a set of processes maps or
 * holds. It walks no page tables, so it does not stall them. */
#pragma once

#include <stdatomic.h>

#include "base/worker.h"
#include "collect/job/process_set.h"

/* Segments are held through a descriptor, or as System V segments that nobody has attached. */
struct held_segments {
    int64_t bytes;
    /* The lengths that are mapped, of these segments and of all others. */
    int64_t mapped_bytes, others_mapped_bytes;
};

struct segment_user {
    pid_t pid, memory_pid;
    int64_t stack_address;
    struct process_segments segments; /* the result */
};

struct segment_scan {
    struct worker worker;
    const char *root;
    ARRAY(struct segment_user) users;
    /* The results, once it is `done`. */
    struct held_segments held;
    int64_t cpu_ns;
    atomic_bool done, cancelled;
};

struct segment_scan *segment_scan_start(const struct process_set *set);
/* Never waits. */
void segment_scan_release(struct segment_scan *scan);
