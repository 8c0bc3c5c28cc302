/* A set's anonymous and shared memory with each page once, from cheap figures alone.
 *
 * Anonymous pages are shared only within a family: the forks of one exec. A process with no
 * relatives counts whole. Relatives count their last measured share plus what they have grown by.
 * What that cannot see makes the estimate low, never high. */
#pragma once

#include "collect/job/process_set.h"

struct memory_estimate {
    int64_t total_bytes, shared_bytes; /* the second is a part of the first */
    process_list sharers;              /* those whose pages may be shared */
    /* How far a new measurement could move the total, and the part that page faults make likely. */
    int64_t doubt_bytes, likely_missed_bytes;
    int64_t measured_bytes; /* the shares from the last pass, of those still here */
};

/* Sets each process's `counted_bytes` too. `sharers` lasts until the set changes, and the
 * caller frees its `items` in the end. */
void memory_estimate_update(struct memory_estimate *estimate, const struct process_set *set);
