/* Recovers the last moments of an attached process from its parent, which is not ours.
 * That parent usually waits for it before we can read it once more. */
#pragma once

#include "collect/job/process_set.h"

struct outside_parent {
    struct process *process;
    bool reaps_others; /* its counters were just seen to grow for another reason */
    /* As of the last time that it had run. */
    pid_list children;
    int64_t sleeps;
};

/* Call after each refresh. Returns what the root used since it was last read, once it is gone. */
struct usage outside_parent_update(struct outside_parent *parent, struct process_set *set,
                                   const struct tick *tick);
void outside_parent_close(struct outside_parent *parent, struct process_set *set);
