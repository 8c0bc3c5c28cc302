/* jobvitals summary: says what a recorded job used. */
#include "insight/summary.h"
#include "cli/cli.h"

static const char help[] =
    "Usage: jobvitals summary [--json] FILE...\n\n"
    "Says what a recorded job used. Several recordings are also added up.\n\n"
    "      --json  print one JSON object\n";

int command_summary(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'J'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool as_json = false;
    while (cli_next_option(argc, argv, "", options, help) != -1)
        as_json = true;
    if (optind == argc)
        cli_usage_error("give a recording");

    json_t *summaries = json_array();
    for (int i = optind; i < argc; i++) {
        struct error why;
        json_t *one = summary_of_file(argv[i], &why);
        if (!one)
            cli_fail(&why);
        json_array_append_new(summaries, one);
    }
    json_t *summary = json_array_size(summaries) == 1 ? json_incref(json_array_get(summaries, 0))
                                                      : summary_combine(summaries);
    if (as_json) {
        json_dumpf(summary, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        cli_print_summary(stdout, summary, SUMMARY_FULL);
    }
    json_decref(summary);
    json_decref(summaries);
    return EXIT_SUCCESS;
}
