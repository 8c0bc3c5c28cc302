/* jobvitals summary: says what a recorded job used, and what to change. */
#include "insight/summary.h"
#include "cli/cli.h"

static const char help[] =
    "Usage: jobvitals summary [OPTION]... FILE...\n\n"
    "Says what a recorded job used, and what to change. Several recordings, such as those of a\n"
    "job's nodes, are merged.\n\n"
    "      --json        print one JSON object\n"
    "      --config DIR  a further folder with a findings.yaml\n";

int command_summary(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'J'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *config = NULL;
    bool as_json = false;
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'C')
            config = optarg;
        else
            as_json = true;
    }
    if (optind == argc)
        cli_usage_error("give a recording");

    json_t *thresholds = cli_load_thresholds(config), *summaries = json_array();
    for (int i = optind; i < argc; i++) {
        struct error why;
        json_t *one = summary_of_file(argv[i], thresholds, &why);
        if (!one)
            cli_fail(&why);
        json_array_append_new(summaries, one);
    }
    json_t *summary = summary_combine(summaries, thresholds);
    if (as_json)
        cli_print(summary, NULL);
    else
        cli_print_summary(stdout, summary, SUMMARY_FULL);
    json_decref(summary);
    json_decref(summaries);
    json_decref(thresholds);
    return EXIT_SUCCESS;
}
