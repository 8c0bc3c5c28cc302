/* How the calls of jobstats in one job find its monitor: an abstract Unix socket.
 * Binding it is atomic, it needs no shared folder, and it vanishes when the monitor is killed. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "collect/slurm.h"

/* What the monitor tells the last call. */
struct handover {
    char directory[PATH_MAX];
    bool points, save_script, plot_io;
    struct error trouble; /* "" if all was written */
};

/* A listening socket; or -1, with EADDRINUSE if the job has a monitor. */
int rendezvous_claim(const struct slurm_job *job);
bool rendezvous_is_claimed(const struct slurm_job *job);
/* A connection from our own user that asks the monitor to finish, or -1. It brings the exit status
 * of the job's program, which is -1 if that is unknown. */
int rendezvous_accept(int listener, int *status);
/* Asks the monitor to finish, and waits until it has. */
bool rendezvous_finish(const struct slurm_job *job, int status, struct handover *out,
                       struct error *why);
void rendezvous_answer(int connection, const struct handover *handover);
