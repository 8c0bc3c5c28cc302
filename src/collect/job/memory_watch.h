/* Reads a cgroup's memory between ticks, for monitors that wait for none of the job's processes.
 * Page cache soon lifts the group's own high-water mark, which then hides a short program's peak.
 */
#pragma once

#include "kernel/cgroup.h"

struct memory_watch;

struct memory_watch *memory_watch_start(const char *root, const struct cgroup *cgroup);
/* The most that it has seen since the last call. */
int64_t memory_watch_take_peak_bytes(struct memory_watch *watch);
/* Never waits. Accepts NULL. */
void memory_watch_stop(struct memory_watch *watch);
