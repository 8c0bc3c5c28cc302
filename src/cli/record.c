/* jobvitals record: records processes that are already running. */
#include <limits.h>
#include <unistd.h>

#include "cli/recorder.h"
#include "scheduler/context.h"

static const char help[] =
    "Usage: jobvitals record [OPTION]... [--pid PID]\n\n"
    "Records the Slurm job that it runs in or, with --pid, a process and its descendants.\n"
    "Stops when they end, or on Ctrl-C or SIGTERM, and prints a summary on standard error.\n"
    "With --profile-node, it needs neither, and then records the node alone.\n\n"
    "      --pid PID           the process to record\n" RECORDER_HELP;

static pid_t parse_pid(const char *text)
{
    char *end;
    long pid = strtol(text, &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX)
        cli_usage_error("\"%s\" is not a process id", text);
    return (pid_t)pid;
}

static bool attach(struct engine *engine, pid_t pid, struct error *why)
{
    const struct job_context *context = &engine->setup.job.context;
    if (pid)
        return engine_attach(engine, JOB_ATTACHED, pid, why);
    if (!context->scheduled.scheduler && engine->profile.is_node_wide)
        return engine_attach(engine, JOB_NONE, getpid(), why); /* so only a signal ends it */
    if (!context->scheduled.scheduler)
        cli_usage_error(
            "this is not a Slurm job; give --pid PID, or use `jobvitals run -- COMMAND`");
    pid_t script = job_context_script(context);
    return script ? engine_attach(engine, JOB_SCHEDULED, script, why)
                  : error_set(why, "the job's script has already ended");
}

int command_record(int argc, char **argv)
{
    static const struct option options[] = {
        RECORDER_LONG_OPTIONS, {"pid", required_argument, NULL, 'P'}, {0}};
    struct recorder recorder;
    pid_t pid = 0;
    recorder_init(&recorder);
    for (int option;
         (option = cli_next_option(argc, argv, RECORDER_SHORT_OPTIONS, options, help)) != -1;) {
        if (option == 'P')
            pid = parse_pid(optarg);
        else
            recorder_take_option(&recorder, option);
    }
    if (optind < argc)
        cli_usage_error("unexpected \"%s\"; to record a new command, use `jobvitals run`",
                        argv[optind]);
    struct error why;
    if (!attach(&recorder.engine, pid, &why) || !recorder_open(&recorder, WRITER_REPLACE, &why))
        cli_fail(&why);
    engine_sample(&recorder.engine, false);
    engine_run(&recorder.engine, NULL, 0);
    engine_sample(&recorder.engine, true);

    json_t *summary = recorder_close(&recorder, json_object());
    bool whole = json_object_get(summary, "file") != NULL;
    if (!recorder.quiet)
        cli_print_summary(stderr, summary, SUMMARY_BRIEF);
    json_decref(summary);
    return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
