/* The job's processes, for a stack sampler. It shares nothing with the main thread. */
#pragma once

#include "collect/job/process_set.h"
#include "kernel/cgroup.h"

struct members {
    pid_list pids;
    bool is_of_cgroup; /* so processes can join that descend from no other */

    struct job_target job;
    struct cgroup group;
    struct process_set set;
    struct tick tick;
    int last_pid_fd;
};

/* It must not move afterwards. */
void members_open(struct members *members, const char *root, const struct job_target *job);
/* Brings `pids` up to date. It costs little while no process starts on the node. */
void members_update(struct members *members);
void members_close(struct members *members);
