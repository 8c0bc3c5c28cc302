/* jobvitals run: records a command, and ends as the command did. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/recorder.h"
#include "sampler/command.h"

#define EXIT_BY_SIGNAL 128

static const char help[] =
    "Usage: jobvitals run [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
    "Runs the command, records what it and all its descendants use, and prints a summary on\n"
    "standard error. Exits as the command did.\n\n"
    "      --per-node          under srun: record all of the job on each node, in one file "
    "each\n" RECORDER_HELP;

static int exit_code_of(int status)
{
    return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static json_t *describe_end(const struct command *command)
{
    int status = command->status;
    return json_pack("{s:i, s:o, s:b}", "exit_code", exit_code_of(status), "signal",
                     WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null(), "finished",
                     status == 0 && !command->was_told_to_end);
}

/* A shell breaks out of a loop on Ctrl-C only if its child died of the signal. */
static void die_of(int signal_number)
{
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, signal_number);
    prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the command's */
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
}

static _Noreturn void become(char **words)
{
    int cause = command_exec(words);
    cli_warn("cannot run %s: %s", words[0], strerror(cause));
    cli_exit(command_status_of_exec_error(cause));
}

int command_run(int argc, char **argv)
{
    static const struct option options[] = {
        RECORDER_LONG_OPTIONS, {"per-node", no_argument, NULL, 'N'}, {0}};
    struct recorder recorder;
    struct job_target *job = &recorder.engine.setup.job;
    recorder_init(&recorder);
    for (int option;
         (option = cli_next_option(argc, argv, "+" RECORDER_SHORT_OPTIONS, options, help)) != -1;) {
        job->whole_job |= option == 'N';
        recorder_take_option(&recorder, option);
    }
    if (optind == argc)
        cli_usage_error("give a command to run");

    char **words = argv + optind;
    /* Only one task on each node records. */
    if (job->whole_job && job->context.in_later_local_task)
        become(words);
    struct command command;
    struct error why;
    if (!command_prepare(&command, words, job, &why)) {
        cli_warn("%s; the command runs unmonitored", why.text);
        become(words);
    }
    if (!recorder_open(&recorder, WRITER_REPLACE, &why))
        cli_warn("%s; the command runs without a recording", why.text);
    sampler_describe(recorder.engine.sampler, "command", json_printable(basename(words[0])));
    command_supervise(&command, &recorder.engine);

    json_t *summary = recorder_close(&recorder, describe_end(&command));
    if (command.exec_error)
        cli_warn("cannot run %s: %s", words[0], strerror(command.exec_error));
    else if (!recorder.quiet)
        cli_print_summary(stderr, summary, SUMMARY_BRIEF);
    json_decref(summary);
    if (WIFSIGNALED(command.status))
        die_of(WTERMSIG(command.status));
    return exit_code_of(command.status);
}
