/* Measures, on a thread of its own, how a group of processes divides the pages that they share.
 * It takes some 14 ms for each GiB mapped, so no tick waits for it. */
#pragma once

#include <stdatomic.h>

#include "base/worker.h"
#include "collect/job/process.h"

struct pss_entry {
    pid_t pid, memory_pid, parent;
    int64_t stack_address, counted_bytes, shared_before_bytes;
    bool is_sharer;
    bool runs; /* just before the pass or during it */
    /* The results. */
    struct process_share share;
    int64_t reading_ns;
};

struct pss_pass {
    struct worker worker;
    const char *root;
    ARRAY(struct pss_entry) entries;
    /* The results, once it is `done`. */
    bool consistent; /* false if the group changed too much while it was read */
    int64_t cpu_ns;
    atomic_bool done, cancelled;
};

struct pss_pass *pss_pass_start(const char *root, process_list processes);
/* Never waits. */
void pss_pass_release(struct pss_pass *pass);

/* `share->resident` must be filled in. */
bool pss_parse_rollup(struct text rollup, struct process_share *share);
