/* The processes that have started lately, found by trying the pids that the kernel has handed out.
 * For a large job that is far cheaper than asking each thread for its children. */
#pragma once

#include "collect/proc_parse.h"

/* Zero is the state in which nothing is known. */
struct births {
    int64_t last_pids[3]; /* at the latest three passes, the newest first */
};

void births_advance(struct births *births, struct buffer *scratch);
/* Adds the living processes born in the latest two passes, since one may not yet have shown in the
 * first. False if the pids are unknown, have wrapped, or are more than `most`. */
bool births_list(const struct births *births, int64_t most, pid_list *out);
