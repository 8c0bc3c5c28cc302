/* jobvitals metrics: prints the node as Prometheus text. */
#include "cli/commands.h"
#include "cli/look.h"
#include "render/prometheus.h"

static struct {
    const char *root, *config;
} given;

static const struct cli_option options[] = {
    {OPTION_ROOT(&given.root)},
    {OPTION_CONFIG(&given.config, "collectors.yaml")},
    {0},
};

static int print_metrics(struct operands none)
{
    (void)none;
    const char *root = cli_check_root(given.root);
    struct collector_settings settings;
    struct error why;
    if (!collectors_load(&settings, COLLECT_FOR_NODE, given.config, &why))
        cli_fail(&why);
    struct look look;
    struct buffer text = {0};
    look_init(&look, root, settings);
    prometheus_write(&text, look_take(&look), &look.totals);
    cli_print_text(&text);
    look_free(&look);
    collectors_free(&settings);
    return EXIT_SUCCESS;
}

const struct cli_command metrics_command = {
    .usage = "[OPTION]...",
    .about = "Prints all that can be measured of this node now, as Prometheus text. `jobvitals "
             "doctor` says why anything is missing.",
    .options = options,
    .operands = {.hint = "for a recording, use `jobvitals export`"},
    .run = print_metrics,
};
