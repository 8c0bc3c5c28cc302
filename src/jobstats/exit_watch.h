/* Learns how the commands of a job's script end, though they are not our children. From Linux 6.15
 * on, a pidfd keeps its process's status once the parent has waited for it. */
#pragma once

#include "kernel/proc_parse.h"

struct command_end {
    int exit_code; /* as a shell gives it; -1 if unknown */
    int signal;    /* 0 unless it died of one */
};

struct exit_watch {
    pid_t script;
    int fd; /* readable when exit_watch_serve is due; -1 if statuses cannot be had */
    int timer_fd;
    ARRAY(struct watched_command) commands;
    int64_t pause_ns, opened_ns, spent_ns;
    struct command_end crash, failure, last; /* the first of each kind, and the last of any */
    bool has_ended_step; /* the script or someone else ended a launcher, whose work may be cut short
                          */
};

void exit_watch_open(struct exit_watch *watch, pid_t script);
void exit_watch_serve(struct exit_watch *watch);
/* How the script's work has ended so far. `told` is the status that the script gave, or -1. */
struct command_end exit_watch_close(struct exit_watch *watch, int told);
