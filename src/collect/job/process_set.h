/* The processes of one level. Parents come before their children, so that a child that is waited
 * for during a pass is missed for a moment, and never counted twice. */
#pragma once

#include "collect/job/process.h"

enum membership {
    MEMBERS_OF_TREE,
    MEMBERS_OF_CGROUP,
    MEMBERS_OF_USER,
};

struct process_set {
    const struct job_target *job;
    enum membership membership;
    const char *cgroup_path;
    struct process_source source;
    struct process *processes;
    bool lost_some; /* in the latest pass */
    pid_t overdue;  /* idle, and read in the next pass all the same */

    struct process *monitor; /* for the orphans that it adopts */
    bool has_children_files, has_root;
    bool lacks_proc; /* /proc cannot tell of our processes, so the set stays empty */
    int64_t forks_total, fork_seen_ns, catch_up_ns;
    int64_t stirred_ns; /* when one of them was last seen to start, run or end */
    int64_t
        last_pids[3]; /* the kernel's at the latest three searches, newest first; 0 if unknown */
    int passes_since_fork;
};

#define EACH_PROCESS(process, set)                                                                 \
    for (struct process *process = (set)->processes; process; process = process->hh.next)

/* `cgroup_path` serves MEMBERS_OF_CGROUP, and must outlive the set. */
void process_set_init(struct process_set *set, const char *root, const struct job_target *job,
                      enum membership membership, const char *cgroup_path);
struct process *process_set_find(const struct process_set *set, pid_t pid);
/* A pass is these three in turn. Between the first two, those that have left are marked `gone`. */
void process_set_refresh(struct process_set *set, const struct tick *tick);
void process_set_drop_gone(struct process_set *set);
void process_set_discover(struct process_set *set, const struct tick *tick);
/* Whether any process on the node can have started lately. */
bool process_set_saw_forks(const struct process_set *set);
void process_set_free(struct process_set *set);
