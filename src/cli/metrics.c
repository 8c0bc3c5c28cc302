/* jobvitals metrics: prints the node as Prometheus text. */
#include "cli/cli.h"
#include "cli/commands.h"
#include "query/one_shot.h"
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
    struct one_shot shot;
    struct buffer text = {0};
    one_shot_init(&shot, root, settings);
    prometheus_write(&text, one_shot_take(&shot), &shot.totals);
    cli_print_text(&text);
    one_shot_free(&shot);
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
