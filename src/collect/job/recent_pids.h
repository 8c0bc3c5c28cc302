/* The processes that have started lately, found by trying the pids that the kernel has handed out.
 * For a large job that is far cheaper than asking each thread for its children. */
#pragma once

#include "kernel/proc_parse.h"

/* Zero is the state in which nothing is known. */
struct recent_pids {
    int64_t last_pids[3]; /* at the latest three passes, the newest first */
};

void recent_pids_advance(struct recent_pids *recent, struct buffer *scratch);
/* Adds the living processes born in the latest two passes, since one may not yet have shown in the
 * first. False if the pids are unknown, have wrapped, or are more than `most`. */
bool recent_pids_list(const struct recent_pids *recent, int64_t most, pid_list *out);
