/* jobvitals library: lists the dashboards' panels. */
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/panels.h"
#include "render/library_text.h"

static const char *config;

static const struct cli_option options[] = {{OPTION_CONFIG(&config, "panels.yaml or plots.yaml")},
                                            {0}};

static int list_library(struct operands none)
{
    (void)none;
    struct library library = panels_load(LIBRARY_OF_DASHBOARDS, config);
    struct buffer text = {0};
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
