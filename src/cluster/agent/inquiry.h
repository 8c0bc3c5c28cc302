/* Finds out who owns a job and what Slurm told it, on a thread of its own: a directory service can
 * be slow, and so can the environment of a process that is stuck on a dead mount. */
#pragma once

#include "base/worker.h"
#include "collect/proc_parse.h"

struct inquiry {
    struct worker worker;
    const char *root;
    pid_list pids;
    bool is_done;
    /* The answers. */
    int64_t uid; /* -1 if no process was left */
    char *user;
    string_list variables; /* only Slurm's and CUDA_VISIBLE_DEVICES, then NULL */
    bool found_slurm;
};

/* Takes over `pids`, of which the first that has Slurm's variables is used. */
struct inquiry *inquiry_start(const char *root, pid_list pids);
/* The answers may be read once this is true. */
bool inquiry_wait(struct inquiry *inquiry, int64_t deadline_ns);
/* It may be NULL. */
void inquiry_release(struct inquiry *inquiry);
