/* jobvitals library: lists the dashboards' panels. */
#include "cli/cli.h"
#include "render/library_text.h"

static const char help[] =
    "Usage: jobvitals library [--config DIR]\n\n"
    "Lists the panels that dashboards can show, as Markdown, with those of your panels.yaml.\n"
    "A mistake in that file is reported with its line.\n\n"
    "      --config DIR  a further folder with a panels.yaml\n";

int command_library(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'C'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *config = NULL;
    while (cli_next_option(argc, argv, "", options, help) != -1)
        config = optarg;
    if (optind < argc)
        cli_usage_error("unexpected \"%s\"", argv[optind]);

    struct library library;
    struct error why;
    struct buffer text = {0};
    if (!library_load(&library, config, &why))
        cli_fail(&why);
    library_write_markdown(&text, &library);
    fwrite(buffer_text(&text).start, 1, text.length, stdout);
    buffer_free(&text);
    library_free(&library);
    return EXIT_SUCCESS;
}
