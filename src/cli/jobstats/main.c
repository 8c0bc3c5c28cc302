/* The jobstats executable: decides whether this call starts, ends or redraws a job's monitoring. */
#include <errno.h>
#include <regex.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/cli.h"
#include "cli/jobstats/control_socket.h"
#include "cli/jobstats/jobstats.h"
#include "jobvitals/version.h"

#define DEFAULT_INTERVAL_NS (10 * NS_PER_SECOND)

static const char help[] =
    "Usage: jobstats [-i SECONDS] [-j JOBID] [-o DIR] [-p] [-s] [-t] [-x] [--status N]\n\n"
    "Logs and graphs a Slurm job's CPU, memory, GPU and disk use on one node. In a job script:\n\n"
    "    jobstats &      first: starts logging\n"
    "    your commands\n"
    "    jobstats        last: prints advice, draws the graphs and writes an HTML report\n\n"
    "  -i SECONDS  time between samples (default 10)\n"
    "  -j JOBID    draw a job's graphs from its logs, at any later time\n"
    "  -o DIR      the folder of the logs and graphs (default: the current one)\n"
    "  -p          points instead of lines in the GPU graph\n"
    "  -s          also save the gnuplot script of each graph\n"
    "  -t          also draw the I/O of the disk that holds $TMPDIR\n"
    "  -x          do not monitor I/O\n"
    "  --status N  in the last call, as --status $?: your program's status, to record and exit "
    "with\n";

static const char *parse_job_id(const char *text)
{
    regex_t pattern;
    regcomp(&pattern, "^[0-9]{1,20}(_[0-9]{1,20}|\\.run[0-9]{1,6})?$", REG_EXTENDED | REG_NOSUB);
    bool valid = regexec(&pattern, text, 0, NULL, 0) == 0;
    regfree(&pattern);
    if (!valid)
        cli_usage_error("\"%s\" is not a job id such as 1234, or 1234_5 for an array's task", text);
    return text;
}

static int parse_status(const char *text)
{
    struct text rest = text_of(text);
    int64_t status;
    if (!text_integer(&rest, &status) || rest.length || status < 0 || status > UINT8_MAX)
        cli_usage_error("--status takes an exit status from 0 to 255, not \"%s\"", text);
    return (int)status;
}

static struct jobstats_options parse_options(int argc, char **argv)
{
    static const struct option long_options[] = {{"help", no_argument, NULL, 'h'},
                                                 {"version", no_argument, NULL, 'V'},
                                                 {"status", required_argument, NULL, 'S'},
                                                 {0}};
    struct jobstats_options options = {.interval_ns = DEFAULT_INTERVAL_NS, .status = -1};
    for (int option;
         (option = cli_next_option(argc, argv, "i:j:o:pstx", long_options, help)) != -1;) {
        if (option == 'V') {
            puts("jobstats (jobvitals) " JOBVITALS_VERSION);
            cli_exit(EXIT_SUCCESS);
        }
        if (option == 'i')
            options.interval_ns = cli_parse_interval_ns(optarg);
        if (option == 'S')
            options.status = parse_status(optarg);
        if (option == 'j')
            options.job_id = parse_job_id(optarg);
        if (option == 'o')
            options.directory = *optarg ? optarg : ".";
        options.points |= option == 'p';
        options.save_script |= option == 's';
        options.plot_io |= option == 't';
        options.without_io |= option == 'x';
    }
    if (optind < argc)
        cli_usage_error("unexpected \"%s\"; a job id goes after -j", argv[optind]);
    return options;
}

static bool redraw(const struct jobstats_options *options)
{
    const char *directory = options->directory ? options->directory : ".";
    char *raw_id =
        strchr(options->job_id, '_') ? jobstats_find_array_task(directory, options->job_id) : NULL;
    if (strchr(options->job_id, '_') && !raw_id) {
        cli_warn("no stats_cpu log in the folder \"%s\" is of the array task %s", directory,
                 options->job_id);
        return false;
    }
    bool drawn = jobstats_report(options, directory, raw_id ? raw_id : options->job_id);
    free(raw_id);
    return drawn;
}

/* Where this run has been recorded, if its monitor has finished or died; else NULL. */
static const char *find_finished_run(const struct jobstats_options *options,
                                     const struct job_context *job)
{
    const char *places[] = {options->directory, ".",
                            getenv(job->scheduled.scheduler->submit_directory_variable)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] && jobstats_has_recording_of_this_run(places[i], job))
            return places[i];
    return NULL;
}

/* Options of the first call hold for the last one too. */
static void finish(struct jobstats_options *options, const struct job_context *job)
{
    struct monitor_reply reply;
    struct error why;
    if (!control_socket_finish(job, options->status, &reply, &why)) {
        const char *directory = find_finished_run(options, job);
        cli_warn("%s", why.text);
        if (directory)
            jobstats_report(options, directory, job->scheduled.id);
        return;
    }
    if (*reply.trouble.text)
        cli_warn("%s", reply.trouble.text);
    options->points |= reply.points;
    options->save_script |= reply.save_script;
    options->plot_io |= reply.plot_io;
    if (options->directory)
        file_make_directories(options->directory);
    jobstats_report(options, reply.directory, job->scheduled.id);
}

static void start_or_finish(struct jobstats_options *options, const struct job_context *job)
{
    bool background = jobstats_is_surely_in_background();
    if (!background)
        jobstats_yield_to_earlier_call(job);
    const char *finished =
        background || control_socket_is_claimed(job) ? NULL : find_finished_run(options, job);
    if (finished) {
        jobstats_report(options, finished, job->scheduled.id);
        return;
    }
    struct error why;
    int listener = control_socket_claim(job);
    if (listener < 0 && errno != EADDRINUSE)
        cli_warn("cannot make a socket: %s; the job is not monitored", strerror(errno));
    else if (listener < 0 && background)
        cli_warn("this job is monitored already; call jobstats without & to draw its graphs");
    else if (listener < 0)
        finish(options, job);
    else if (!jobstats_start_monitor(options, job, listener, &why))
        cli_warn("%s; the job is not monitored", why.text);
    else if (!background && !isatty(STDIN_FILENO))
        cli_warn("this job had no monitor, so one starts now; call jobstats again to draw");
}

int main(int argc, char **argv)
{
    cli_start("jobstats");
    struct jobstats_options options = parse_options(argc, argv);
    struct job_context job;
    job_context_read(&job, environ);
    if (!*job.scheduled.id && !options.job_id) {
        cli_warn("this is not a Slurm job. To monitor a command here, use `jobvitals run -- "
                 "COMMAND`; to draw a finished job, use `jobstats -j JOBID`");
        cli_exit(EXIT_FAILURE);
    }
    if (!*job.scheduled.id)
        cli_exit(redraw(&options) ? EXIT_SUCCESS : EXIT_FAILURE);

    /* The last command's status is the job's, so from here on nothing is a failure. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (options.job_id)
        redraw(&options);
    else if (!job.in_step || job.rank == 0)
        start_or_finish(&options, &job);
    fflush(stdout);
    _exit(options.status < 0 ? EXIT_SUCCESS : options.status);
}
