/* Starts the user's command and stands in for it, changing nothing that it can see but its parent:
 * it keeps its process group, terminal, descriptors, limits and signal settings. */
#pragma once

#include "sampler/sampler.h"
#include "sampler/witness.h"

struct command {
    pid_t pid;
    int signal_fd; /* call command_handle_signal when it can be read */
    bool ended;
    bool was_told_to_end; /* it may then exit 0 with its work undone */
    int status;           /* as from wait(2), once ended */
    int exec_error;       /* an errno if it could not be started, once ended */

    int gate_fd;
    struct witness witness;
    pid_list *strangers;
    bool stopped;
    int stop_signal; /* one that we were sent, and have not yet obeyed */
};

/* Returns only on failure, with an errno. */
int command_exec(char **argv);
/* As a shell has it. */
int command_status_of_exec_error(int cause);
/* Forks it and holds it back. Call before any thread exists. Fills in whom `env` is about.
 * After a failure, this process can still become the command. */
bool command_prepare(struct command *command, char **argv, struct collect_env *env,
                     struct error *why);
void command_release(struct command *command);
/* Passes a signal on, or waits for the job's processes that have exited. */
void command_handle_signal(struct command *command, struct sampler *sampler);
void command_close(struct command *command);
