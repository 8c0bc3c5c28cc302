/* How the calls of jobstats in one job find its monitor: an abstract Unix socket.
 * Binding it is atomic, it needs no shared folder, and it vanishes when the monitor is killed. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "scheduler/context.h"

/* What the monitor tells the last call. */
struct monitor_reply {
    char directory[PATH_MAX];
    bool points, save_script, plot_io;
    struct error trouble; /* "" if all was written */
};

/* A listening socket; or -1, with EADDRINUSE if the job has a monitor. */
int control_socket_claim(const struct job_context *job);
bool control_socket_is_claimed(const struct job_context *job);
/* A connection from our own user that asks the monitor to finish, or -1. It brings the exit status
 * of the job's program, which is -1 if that is unknown. */
int control_socket_accept(int listener, int *status);
/* Asks the monitor to finish, and waits until it has. */
bool control_socket_finish(const struct job_context *job, int status, struct monitor_reply *out,
                           struct error *why);
void control_socket_answer(int connection, const struct monitor_reply *reply);
