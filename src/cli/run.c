/* jobvitals run: records a command, and ends as the command did. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/recorder.h"
#include "sampler/command.h"

#define EXIT_BY_SIGNAL 128

static const char help[] =
    "Usage: jobvitals run [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
    "Runs the command, records what it and all its descendants use, and prints a summary on\n"
    "standard error. Exits as the command did.\n\n" RECORDER_HELP;

static int exit_code_of(int status)
{
    return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static json_t *describe_end(int status)
{
    return json_pack("{s:i, s:o}", "exit_code", exit_code_of(status), "signal",
                     WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null());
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

static void supervise(struct recorder *recorder, struct command *command)
{
    recorder_sample(recorder, false);
    command_release(command);
    while (!command->ended) {
        if (sampler_wait(recorder->sampler, &command->signal_fd, 1) == SAMPLER_TICK)
            recorder_sample(recorder, false);
        else
            command_handle_signal(command, recorder->sampler);
    }
    recorder_sample(recorder, true);
    command_close(command);
}

int command_run(int argc, char **argv)
{
    static const struct option options[] = {RECORDER_LONG_OPTIONS, {0}};
    struct recorder recorder;
    recorder_init(&recorder);
    for (int option;
         (option = cli_next_option(argc, argv, "+" RECORDER_SHORT_OPTIONS, options, help)) != -1;)
        recorder_take_option(&recorder, option);
    if (optind == argc)
        cli_usage_error("give a command to run");

    char **words = argv + optind;
    struct command command;
    struct error why;
    if (!command_prepare(&command, words, &recorder.env, &why))
        cli_fail(&why);
    if (!recorder_open(&recorder, WRITER_REPLACE, &why))
        cli_warn("%s; the command runs without a recording", why.text);
    sampler_describe(recorder.sampler, "command", json_printable(basename(words[0])));
    supervise(&recorder, &command);

    json_t *summary = recorder_close(&recorder, describe_end(command.status));
    if (command.exec_error)
        cli_warn("cannot run %s: %s", words[0], strerror(command.exec_error));
    else if (!recorder.quiet)
        cli_print_summary(stderr, summary, SUMMARY_BRIEF);
    json_decref(summary);
    if (WIFSIGNALED(command.status))
        die_of(WTERMSIG(command.status));
    return exit_code_of(command.status);
}
