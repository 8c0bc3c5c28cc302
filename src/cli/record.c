/* jobvitals record: records processes that are already running. */
#include <limits.h>

#include "cli/recorder.h"
#include "sampler/watch.h"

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

static void choose_job(struct collect_env *env, pid_t pid, bool may_be_none)
{
    if (!pid && !*env->slurm.id && may_be_none) {
        env->mode = JOB_NONE;
        env->job_root = env->monitor; /* so only a signal ends it */
        return;
    }
    if (!pid && !*env->slurm.id)
        cli_usage_error(
            "this is not a Slurm job; give --pid PID, or use `jobvitals run -- COMMAND`");
    env->mode = pid ? JOB_ATTACHED : JOB_SLURM;
    env->whole_job = !pid;
    env->job_root = pid ? pid : slurm_job_script(&env->slurm);
    if (!env->job_root)
        cli_fail(&(struct error){.text = "the job's script has already ended"});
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
    choose_job(&recorder.env, pid, recorder.profile.is_node_wide);

    struct watch watch;
    struct error why;
    if (!watch_open(&watch, recorder.env.job_root, &why) ||
        !recorder_open(&recorder, WRITER_REPLACE, &why))
        cli_fail(&why);
    if (pid)
        sampler_describe(recorder.sampler, "command", json_printable(watch.stat.name));
    recorder_sample(&recorder, false);
    recorder_follow(&recorder, &watch);
    recorder_sample(&recorder, true);
    watch_close(&watch);

    json_t *summary = recorder_close(&recorder, json_object());
    bool whole = json_object_get(summary, "file") != NULL;
    if (!recorder.quiet)
        cli_print_summary(stderr, summary, SUMMARY_BRIEF);
    json_decref(summary);
    return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
