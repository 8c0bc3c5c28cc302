/* The memory of a set of processes: an estimate at each tick, corrected by measuring the shares of
 * shared pages when the estimate is in doubt and the time budget allows. */
#pragma once

#include "collect/job/memory_estimate.h"
#include "collect/job/pss.h"

struct memory {
    struct memory_estimate estimate;
    bool updated;           /* the latest tick changed the estimate */
    int64_t measured_bytes; /* the total by a measurement that has just come in; else 0 */
    /* The most that page faults allowed for, if no measurement of as many processes followed. */
    int64_t unconfirmed_bytes;
    size_t unconfirmed_sharers;

    int64_t cell_started_ns; /* 0 outside notebooks. Earlier measurements are not of its peak */
    int64_t paid_until_ns;

    struct pss_pass *pass;
    int64_t unshared_bytes; /* of those outside the pass, when it started */
    int64_t pass_bytes;     /* the shares that the last pass found */
    int64_t pass_started_ns, pass_cost_ns, next_pass_ns, doubt_since_ns, doubt_seen_ns;
};

/* Without `measure`, as when a cgroup gives the total, shares are never measured. */
void memory_update(struct memory *memory, const struct process_set *set, const struct tick *tick,
                   bool measure);
void memory_start_cell(struct memory *memory, int64_t now_ns);
void memory_free(struct memory *memory);
