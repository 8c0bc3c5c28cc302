/* jobvitals agent: records this node and its jobs, until it is told to stop. */
#include "cluster/agent/agent.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/cluster/amounts.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/database_setup.h"
#include "cli/cluster/prometheus_options.h"
#include "cli/profiling.h"
#include "cluster/http.h"

#define DEFAULT_JOBS "python[0-9.]*|torchrun|deepspeed|accelerate|mpirun|mpiexec|julia|R|MATLAB"
#define LEAST_BYTES MIB

static const char help[] =
    "Usage: jobvitals agent --dir DIR [OPTION]...\n\n"
    "Records this node and each of its jobs into DIR/HOST/, until SIGTERM or Ctrl-C.\n"
    "`jobvitals serve --dir DIR` shows them.\n\n"
    "      --dir DIR           where the recordings go; several nodes can share it\n"
    "  -i, --interval SECONDS  time between samples, from 0.01 (default 1)\n"
    "      --max-age TIME      drop older recordings (default 7d)\n"
    "      --max-size SIZE     drop the oldest, to keep this host's within it (default 2G)\n"
    "      --rotate TIME       start a new file of the node so often (default 1h)\n"
    "      --host NAME         this node's name (default: its host name)\n"
    "      --jobs PATTERN      outside Slurm's jobs, commands whose whole name matches this\n"
    "                          regular expression are jobs; '' for none. The default is\n"
    "                          " DEFAULT_JOBS "\n"
    "      --profile           also sample the whole node's stacks; needs privilege\n"
    "      --profile-rate HZ   so many times a second on each core (default 19)\n"
    "      --profile-stack BYTES  copy this much of each stack (default 16384)\n"
    "      --profile-node=CGROUP  only the stacks of this cgroup's folder\n"
    "      --root DIR          read DIR/proc and DIR/sys instead of this machine's\n"
    "      --config DIR        a further folder with a collectors.yaml and a "
    "findings.yaml\n" PROMETHEUS_HELP "\nTo send it all to ClickHouse too:\n" SETUP_HELP
    "      --flush TIME                     send what is new so often (default 60s)\n";

/* Always on, and on every core, so a fifth of a job's rate. */
#define DEFAULT_PROFILE_HZ 19

enum agent_option {
    OPTION_DIR = 0x200,
    OPTION_MAX_AGE,
    OPTION_MAX_SIZE,
    OPTION_ROTATE,
    OPTION_HOST,
    OPTION_JOBS,
    OPTION_ROOT,
    OPTION_CONFIG,
    OPTION_FLUSH,
};

static const struct option long_options[] = {{"dir", required_argument, NULL, OPTION_DIR},
                                             {"interval", required_argument, NULL, 'i'},
                                             {"max-age", required_argument, NULL, OPTION_MAX_AGE},
                                             {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
                                             {"rotate", required_argument, NULL, OPTION_ROTATE},
                                             {"host", required_argument, NULL, OPTION_HOST},
                                             {"jobs", required_argument, NULL, OPTION_JOBS},
                                             {"root", required_argument, NULL, OPTION_ROOT},
                                             {"config", required_argument, NULL, OPTION_CONFIG},
                                             {"flush", required_argument, NULL, OPTION_FLUSH},
                                             SETUP_OPTIONS,
                                             PROFILING_LONG_OPTIONS,
                                             PROMETHEUS_LONG_OPTIONS,
                                             {"help", no_argument, NULL, 'h'},
                                             {0}};

struct request {
    struct agent_options agent;
    const char *pattern, *config;
    struct database_setup database;
};

static void take_option(struct request *request, int option)
{
    struct agent_options *agent = &request->agent;
    agent->profiles |= profiling_take_option(&agent->profile, option);
    prometheus_take_option(&agent->prometheus, option);
    if (option == OPTION_DIR)
        agent->directory = optarg;
    if (option == 'i')
        agent->interval_ns = cli_parse_interval_ns(optarg);
    if (option == OPTION_MAX_AGE)
        agent->limits.age_ns = amounts_parse_time_ns(optarg, "--max-age");
    if (option == OPTION_MAX_SIZE)
        agent->limits.bytes = amounts_parse_bytes(optarg, "--max-size", LEAST_BYTES);
    if (option == OPTION_ROTATE)
        agent->rotation_ns = amounts_parse_time_ns(optarg, "--rotate");
    if (option == OPTION_HOST)
        agent->host = optarg;
    if (option == OPTION_JOBS)
        request->pattern = optarg;
    if (option == OPTION_ROOT)
        agent->root = cli_check_root(optarg);
    if (option == OPTION_CONFIG)
        request->config = optarg;
    if (option == OPTION_FLUSH)
        agent->shipping.flush_ns = amounts_parse_time_ns(optarg, "--flush");
    database_setup_take_option(&request->database, option);
}

static void check_host(const char *host)
{
    char *printable = text_make_printable(alloc_string(host));
    if (!*host || *host == '.' || strchr(host, '/') || strlen(host) > NAME_MAX ||
        strcmp(host, printable) != 0)
        cli_usage_error("\"%s\" cannot name this node's folder; give --host a printable name of up "
                        "to %d bytes, with no slash, that starts with no dot",
                        host, NAME_MAX);
    free(printable);
}

int command_agent(int argc, char **argv)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct finder finder;
    struct request request = {
        .agent = {.host = host,
                  .root = "",
                  .interval_ns = NS_PER_SECOND,
                  .rotation_ns = 3600 * NS_PER_SECOND,
                  .limits = {.age_ns = 7 * (86400 * NS_PER_SECOND), .bytes = 2 * GIB},
                  .finder = &finder,
                  .profile = {.frequency_hz = DEFAULT_PROFILE_HZ,
                              .is_node_wide = true,
                              .job_namer = {finder_name_job, &finder}},
                  .shipping = {.wishes = &request.database.wishes, .flush_ns = 60 * NS_PER_SECOND},
                  .say = cli_warn},
        .pattern = DEFAULT_JOBS};
    struct agent_options *agent = &request.agent;
    for (int option; (option = cli_next_option(argc, argv, "i:", long_options, help)) != -1;)
        take_option(&request, option);
    if (optind < argc && http_url_has_secrets(argv[optind]))
        cli_usage_error("unexpected URL; each needs an option of its own, such as --scrape");
    if (optind < argc)
        cli_usage_error("unexpected \"%s\"", argv[optind]);
    if (!agent->directory || !*agent->directory)
        cli_usage_error("--dir must name the folder for the recordings");
    check_host(agent->host);
    if ((agent->shipping.client = database_setup_open(&request.database)))
        agent->shipping.thresholds = cli_load_thresholds(request.config);

    struct error why;
    if (!finder_open(&finder, agent->root, request.pattern, &why))
        cli_usage_error("--jobs: %s", why.text);
    if (!collectors_load(&agent->settings, COLLECT_FOR_NODE, request.config, &why) ||
        !agent_run(agent, &why))
        cli_fail(&why);
    collectors_free(&agent->settings);
    scrape_targets_free(&agent->prometheus.targets);
    finder_close(&finder);
    return EXIT_SUCCESS;
}
