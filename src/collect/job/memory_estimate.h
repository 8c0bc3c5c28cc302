/* A set's anonymous and shared memory with each page once, from cheap figures alone.
 *
 * Anonymous pages are shared only within a family: the forks of one exec. A process with no
 * relatives counts whole. Relatives count their last measured share plus what they have grown by.
 * What that cannot see makes the estimate low, never high. */
#pragma once

#include "collect/job/lazy_pages.h"
#include "collect/job/segments.h"

struct memory_estimate {
    int64_t total_bytes, shared_bytes, unmapped_bytes; /* each is a part of the one before */
    int64_t swap_bytes, hugetlb_bytes;                 /* apart from the total */
    int64_t lazy_bytes;                                /* likewise */
    /* The most by which lazily freed pages and repeated views raise one process's size. */
    int64_t surplus_bytes;
    size_t sharers;
    /* How far a new measurement could move the total, and the part that page faults make likely. */
    int64_t doubt_bytes, likely_missed_bytes;
    int64_t hugetlb_doubt_bytes;
    int64_t measured_bytes; /* the shares from the last pass, of those still here */
};

/* Sets each process's `family`, `is_sharer` and `counted_bytes` too. */
struct memory_estimate memory_estimate_make(const struct process_set *set,
                                            const struct lazy_pages *lazy,
                                            const struct segments *segments);
