/* jobvitals library: lists the dashboards' panels. */
#include "cli/cli.h"
#include "cli/commands.h"
#include "render/library_text.h"

static const char *config;

static const struct cli_option options[] = {{OPTION_CONFIG(&config, "panels.yaml")}, {0}};

static int list_library(struct operands none)
{
    (void)none;
    struct library library;
    struct error why;
    struct buffer text = {0};
    if (!library_load(&library, config, &why))
        cli_fail(&why);
    library_write_markdown(&text, &library);
    cli_print_text(&text);
    library_free(&library);
    return EXIT_SUCCESS;
}

const struct cli_command library_command = {
    .usage = "[--config DIR]",
    .about = "Lists the panels that dashboards can show, as Markdown, with those of your "
             "panels.yaml. A mistake in that file is reported with its line.",
    .options = options,
    .run = list_library,
};
