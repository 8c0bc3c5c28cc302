/* The jobvitals executable: picks the command. */
#include <string.h>

#include "base/nearest.h"
#include "cli/cli.h"
#include "jobvitals/version.h"

static const struct {
    const char *name, *purpose;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run a command, and record what it uses", command_run},
    {"record", "record this Slurm job, or a running process tree", command_record},
    {"mark", "start a named phase, from inside a job", command_mark},
    {"watch", "follow a recording as it grows", command_watch},
    {"summary", "say what a recorded job used, and what to change", command_summary},
    {"report", "write an interactive HTML report", command_report},
    {"compare", "show two runs side by side, and catch regressions", command_compare},
    {"flame", "write the sampled stacks of any time range as a flame graph", command_flame},
    {"export", "write a recording as CSV or JSON", command_export},
    {"plot", "draw a recording as PNG, PDF or SVG", command_plot},
    {"metrics", "print the node as it is now, as Prometheus text", command_metrics},
    {"doctor", "say what can be measured here, and why not the rest", command_doctor},
    {"agent", "record this node and its jobs all the time", command_of_cluster},
    {"push", "upload recordings to ClickHouse", command_of_cluster},
    {"serve", "show dashboards of a folder of recordings, or of ClickHouse", command_of_cluster},
    {"library", "list the panels that dashboards can show", command_library},
    {"grafana", "write or install the dashboards for Grafana", command_of_cluster},
    {"notebook", "serve the Python package", command_notebook},
};

static void print_help(FILE *out)
{
    fprintf(out, "Usage: jobvitals COMMAND [OPTION]...\n\n"
                 "Records what a job does with its CPUs, memory, GPUs, disks and network.\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].purpose);
    fprintf(out, "\nEach command has --help. Start with `jobvitals run -- YOUR-COMMAND`.\n"
                 "In a Slurm script, see also jobstats.\n");
}

int main(int argc, char **argv)
{
    cli_start("jobvitals");
    if (argc < 2) {
        print_help(stderr);
        cli_exit(EXIT_USAGE);
    }
    struct nearest nearest = {.typed = argv[1]};
    if (text_list_has(text_of("-h --help help"), ' ', argv[1])) {
        print_help(stdout);
        cli_exit(EXIT_SUCCESS);
    }
    if (text_list_has(text_of("-V --version"), ' ', argv[1])) {
        puts("jobvitals " JOBVITALS_VERSION);
        cli_exit(EXIT_SUCCESS);
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0) {
            cli_set_command(commands[i].name);
            cli_exit(commands[i].run(argc - 1, argv + 1));
        }
        nearest_consider(&nearest, commands[i].name);
    }
    if (nearest.best)
        cli_usage_error("unknown command \"%s\"; did you mean %s?", argv[1], nearest.best);
    cli_usage_error("unknown command \"%s\"", argv[1]);
}
