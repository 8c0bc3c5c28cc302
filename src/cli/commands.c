#include "cli/commands.h"

#include "cli/cli.h"

const struct command_entry jobvitals_commands[] = {
    {"run", "run a command, and record what it uses", NULL, command_run},
    {"record", "record this Slurm job, or a running process tree", NULL, command_record},
    {"mark", "start a named phase, from inside a job", &mark_command, NULL},
    {"watch", "follow a recording as it grows", &watch_command, NULL},
    {"summary", "say what a recorded job used, and what to change", &summary_command, NULL},
    {"report", "write an interactive HTML report", &report_command, NULL},
    {"compare", "show two runs side by side, and catch regressions", &compare_command, NULL},
    {"flame", "write the sampled stacks of any time range as a flame graph", &flame_command, NULL},
    {"export", "write a recording as CSV or JSON", &export_command, NULL},
    {"plot", "draw a recording as PNG, PDF or SVG", &plot_command, NULL},
    {"metrics", "print the node as it is now, as Prometheus text", &metrics_command, NULL},
    {"doctor", "say what can be measured here, and why not the rest", &doctor_command, NULL},
    {"agent", "record this node and its jobs all the time", NULL, NULL},
    {"push", "upload recordings to ClickHouse", NULL, NULL},
    {"serve", "show dashboards of a folder of recordings, or of ClickHouse", NULL, NULL},
    {"library", "list the panels that dashboards can show", &library_command, NULL},
    {"grafana", "write or install the dashboards for Grafana", NULL, NULL},
    {"notebook", "serve the Python package", &notebook_command, NULL},
    {0},
};
