/* The memory of a set of processes: an estimate at each tick, corrected by measuring the shares of
 * shared pages when the estimate is in doubt and the time budget allows. */
#pragma once

#include "collect/job/memory_estimate.h"
#include "collect/job/page_events.h"
#include "collect/job/stall_budget.h"

struct memory {
    struct memory_estimate estimate;
    int64_t bytes;          /* its total, less growth that a running pass may find to be freed */
    bool updated;           /* the latest tick changed the estimate */
    int64_t measured_bytes; /* the total by a measurement that has just come in; else 0 */
    /* The most that page faults allowed for, if no measurement of as many processes followed. */
    int64_t unconfirmed_bytes;
    size_t unconfirmed_sharers;
    int64_t peak_with_lazy_bytes; /* if lazily freed pages were all in use again at some time */

    int64_t cell_started_ns; /* 0 outside notebooks. Earlier measurements are not of its peak */
    int64_t paid_until_ns;

    struct lazy_pages lazy;
    struct segments segments;
    int64_t scan_started_ns, scan_anonymous_bytes;

    struct pss_pass *pass;
    struct stall_budget stalls;
    /* When it started: the whole estimate, the part of those outside it, and the node's count of
     * lazily freed pages that it settles. */
    int64_t claimed_bytes, unshared_bytes, settled_lazy_bytes;
    int64_t pass_bytes; /* the shares that the last pass found */
    int64_t pass_started_ns, pass_cost_ns, next_pass_ns, doubt_since_ns, doubt_seen_ns;
};

void memory_init(struct memory *memory, const struct page_events *at_start);
/* Without `gives_total`, as when a cgroup does that, only hugetlb pages are ever measured. */
void memory_update(struct memory *memory, const struct process_set *set, const struct tick *tick,
                   bool gives_total);
void memory_start_cell(struct memory *memory, int64_t now_ns);
void memory_free(struct memory *memory);
