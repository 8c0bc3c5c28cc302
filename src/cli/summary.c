/* jobvitals summary: says what a recorded job used, and what to change. */
#include "insight/summary.h"
#include "cli/cli.h"
#include "cli/commands.h"

static struct {
    bool as_json;
    const char *config;
} given;

static const struct cli_option options[] = {
    {OPTION_JSON(&given.as_json)},
    {OPTION_CONFIG(&given.config, "findings.yaml")},
    {0},
};

static int summarize(struct operands paths)
{
    json_t *thresholds = cli_load_thresholds(given.config), *summaries = json_array();
    EACH (path, paths) {
        struct error why;
        json_t *one = summary_of_file(*path, thresholds, &why);
        if (!one)
            cli_fail(&why);
        json_array_append_new(summaries, one);
    }
    json_t *summary = summary_combine(summaries, thresholds);
    if (given.as_json)
        cli_print(summary, NULL);
    else
        cli_print_summary(stdout, summary, SUMMARY_FULL);
    json_decref(summary);
    json_decref(summaries);
    json_decref(thresholds);
    return EXIT_SUCCESS;
}

const struct cli_command summary_command = {
    .usage = "[OPTION]... FILE...",
    .about = "Says what a recorded job used, and what to change. Several recordings, such as those "
             "of a job's nodes, are merged.",
    .options = options,
    .operands = RECORDINGS(1, ANY_NUMBER, "give a recording"),
    .run = summarize,
};
