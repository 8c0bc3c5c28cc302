/* jobvitals metrics: prints the node as Prometheus text. */
#include "cli/look.h"
#include "render/prometheus.h"

static const char help[] = "Usage: jobvitals metrics [OPTION]...\n\n"
                           "Prints all that can be measured of this node now, as Prometheus text.\n"
                           "`jobvitals doctor` says why anything is missing.\n\n" LOOK_HELP;

int command_metrics(int argc, char **argv)
{
    static const struct option options[] = {{"root", required_argument, NULL, 'R'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *root = "", *config = NULL;
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'R')
            root = look_parse_root(optarg);
        else
            config = optarg;
    }
    if (optind < argc)
        cli_usage_error("unexpected \"%s\"; for a recording, use `jobvitals export`", argv[optind]);

    struct collector_settings settings;
    struct error why;
    if (!collectors_load(&settings, COLLECT_FOR_NODE, config, &why))
        cli_fail(&why);
    struct look look;
    struct buffer text = {0};
    look_init(&look, root, settings);
    prometheus_write(&text, look_take(&look), &look.totals);
    fwrite(buffer_text(&text).start, 1, text.length, stdout);
    buffer_free(&text);
    look_free(&look);
    collectors_free(&settings);
    return EXIT_SUCCESS;
}
