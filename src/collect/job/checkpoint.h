/* What a level has learnt that the kernel does not keep: which processes are its, what those that
 * have ended used, and its peaks. With that, another monitor goes on as if after one long interval.
 */
#pragma once

#include "collect/job/level.h"

/* A new object. */
json_t *checkpoint_save(const struct level *level);
/* Call before the level's first sample. Members that are missing count as 0. */
void checkpoint_restore(struct level *level, const json_t *checkpoint);
/* The oldest of its processes that still runs, or 0. */
pid_t checkpoint_find_survivor(const json_t *checkpoint, const char *root);
