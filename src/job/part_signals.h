/* One run of signals for a node, from the files of its monitors. */
#pragma once

#include "job/monitor.h"

/* In seconds from the start of `usage`, which is the node's, and with its GPUs. The rows are those
 * of the monitors `in_turn`. The signals of the monitors `added` are added to them, and any of
 * `all` gives those of a GPU that they lack. The result belongs to the pool or to a file. */
struct signals part_signals_join(const struct job_usage *usage, job_monitor_list in_turn,
                                 job_monitor_list added, job_monitor_list all, struct pool *pool);
