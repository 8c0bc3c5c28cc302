/* Whether a process tree has a control group to itself, as in a container or a systemd unit.
 * The group's counters are then the tree's, and miss nothing. */
#pragma once

#include "collect/job/process_set.h"
#include "kernel/cgroup.h"

struct own_cgroup {
    struct cgroup cgroup; /* only the directories that are the tree's own */
    bool holds_monitor;
    bool holds_profiler; /* a scheduled job's, in which the monitor does more than count */
    int64_t helper_cpu_ns, helper_bytes; /* of all its helpers */
    int64_t readers_cpu_ns, unwinder_cpu_ns, task_reader_cpu_ns;
};

/* Among the groups of the tree's root. */
void own_cgroup_find(struct own_cgroup *own, const struct process_set *tree,
                     const struct cgroup *of_root);
/* False once a process from elsewhere has joined. */
bool own_cgroup_still_holds(const struct own_cgroup *own, const struct process_set *tree);
/* Reads what the monitor's helpers have used of the group, and returns their memory's growth.
 */
int64_t own_cgroup_follow_helper(struct own_cgroup *own, const struct job_target *job,
                                 struct buffer *scratch);
