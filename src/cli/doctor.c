/* jobvitals doctor: tries each source, and says why any fails. */
#include "cli/cli.h"
#include "cli/commands.h"
#include "render/source_checks.h"

static struct {
    bool as_json;
    const char *root, *config;
} given;

static const struct cli_option options[] = {
    {OPTION_JSON(&given.as_json)},
    {OPTION_ROOT(&given.root)},
    {OPTION_CONFIG(&given.config, "collectors.yaml")},
    {0},
};

static int check_sources(struct operands none)
{
    (void)none;
    const char *root = cli_check_root(given.root);
    struct collector_settings for_jobs;
    struct error why;
    if (!collectors_load(&for_jobs, COLLECT_FOR_JOB, given.config, &why))
        cli_fail(&why);
    source_check_list checks = source_check_all(root, &for_jobs);
    if (given.as_json) {
        cli_print_json(source_checks_json(&checks));
    } else {
        struct buffer text = {0};
        source_checks_write(&text, &checks);
        cli_print_text(&text);
    }
    source_checks_free(&checks);
    collectors_free(&for_jobs);
    return EXIT_SUCCESS;
}

const struct cli_command doctor_command = {
    .usage = "[OPTION]...",
    .about = "Tries each source of metrics as you, here. For any that fails, says why, and what an "
             "administrator would change. Run it inside a job to see what the job gets.",
    .options = options,
    .run = check_sources,
};
