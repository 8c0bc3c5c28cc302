/* A user's command, in a session of its own, so that it can be cut off with all that it started.
 * Only the helper process starts them. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

struct child {
    pid_t pid;
    int output_fd, errors_fd; /* -1 once at their end */
    struct buffer output;     /* the caller takes from it */
    struct buffer errors;     /* only the latest */
    size_t bytes_read;        /* of both; the caller may reset it */
};

bool child_start(struct child *child, char *const *words, struct error *why);
/* Waits until it writes or ends, or the deadline passes. False once it has ended. */
bool child_read(struct child *child, int64_t deadline_ns);
/* Kills what is left of it, and frees all but `output`. False if it had not exited with 0. */
bool child_finish(struct child *child, struct error *why);
/* Kills all, for the end of the process: no other can start after this. */
void child_kill_all(void);
