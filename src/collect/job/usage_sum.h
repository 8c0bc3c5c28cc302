/* Adds up a set's CPU time and I/O, so that processes that have ended stay counted exactly once.
 *
 * A process that leaves normally turns up in the counters of whoever waited for it. Until it does,
 * what it was last seen to have used is carried as `pending`. Where nobody in the set will ever
 * show it, that amount is `settled` for good, and its last moments are lost. */
#pragma once

#include "collect/job/process_set.h"
#include "collect/job/reap.h"

struct usage_sum {
    struct usage settled, pending;
    struct usage arrived; /* from the monitor's own waits, since the last pass */
    struct usage total;
    /* Why the total can be too low; "" if there is no sign of that. */
    char ignorer[PROC_NAME_SIZE]; /* a process that ignores SIGCHLD */
    char unreadable[PROC_NAME_SIZE];
    bool lost_children;
    const struct scheduler *launched_by; /* its launcher ran here, and starts tasks elsewhere */
};

/* Marks the process as gone, if the set has it. */
void usage_sum_add_reaped(struct usage_sum *sum, struct process_set *set,
                          const struct reaped_child *child);
/* After a refresh, while those that are gone are still in the set. */
void usage_sum_note_departures(struct usage_sum *sum, const struct process_set *set);
/* After discovery. */
void usage_sum_add_up(struct usage_sum *sum, const struct process_set *set);
