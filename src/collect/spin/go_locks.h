/* Tells whether the goroutines of a Go program queue for its mutexes. Its threads cannot tell: they
 * take turns just as well when one goroutine keeps the others waiting at a channel. */
#pragma once

#include "collect/spin/functions.h"

/* Zero is a valid one, of which nothing is known. */
struct go_locks {
    uint64_t waiters;   /* a digest of the goroutines that were last seen queueing */
    int64_t calm_looks; /* without a sign of contention; below 1 while the last is recent */
};

/* `table` is the runtime's table of semaphores in the process whose `mem` is `memory_fd`. */
void go_locks_look(struct go_locks *locks, int memory_fd, struct code_range table);
bool go_locks_are_free(const struct go_locks *locks);
