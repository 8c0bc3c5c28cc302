/* How much more memory a process can take before Linux must swap or kill. */
#pragma once

#include "kernel/cgroup.h"

/* The least that the node, the process's cgroup or an ancestor of that has left. Page cache counts
 * as free, and other processes' memory does not. NaN if nothing can be read. */
double memory_room_bytes(const char *root, const struct cgroup *group);
