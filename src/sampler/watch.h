/* Notices when a process that is not our child ends, or when we are told to stop. */
#pragma once

#include "base/error.h"
#include "kernel/proc_parse.h"

struct watch {
    pid_t pid;
    struct proc_stat stat; /* when the watch began */
    int exit_fd;           /* readable once it ends; -1 before Linux 5.3 */
    int stop_fd;           /* readable after SIGINT, SIGTERM or SIGHUP */
};

#define WATCH_NONE ((struct watch){.exit_fd = -1, .stop_fd = -1})

/* Blocks all signals but those of job control. */
bool watch_open(struct watch *watch, pid_t pid, struct error *why);
/* The same without a process: only its `stop_fd`. */
int watch_open_stop_signals(void);
/* For each tick, where there is no `exit_fd`. */
bool watch_missed_end(const struct watch *watch);
void watch_close(struct watch *watch);
/* The signals by which users and schedulers end a job, or announce that they will. */
bool watch_signal_warns_of_end(int signal);
/* Whether one of those is pending, of the signals that watch_open blocked. */
bool watch_was_warned(void);
