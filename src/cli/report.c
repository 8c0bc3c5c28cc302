/* jobvitals report: writes an interactive HTML report. */
#include "render/report.h"
#include "base/file.h"
#include "cli/cli.h"
#include "cli/panels.h"

static const char help[] =
    "Usage: jobvitals report [OPTION]... -o OUT.html FILE...\n\n"
    "Writes one HTML file, which works offline, with the verdict, findings and charts.\n"
    "Several recordings, such as those of a job's nodes, are merged.\n\n"
    "  -o, --output FILE  the report; - for standard output\n"
    "      --config DIR   a further folder with a plots.yaml or findings.yaml\n";

/* `report -o *.jvr` would otherwise replace the first. */
static void refuse_to_replace_a_recording(const char *output)
{
    struct error why;
    struct reader *reader = reader_open(output, &why);
    if (reader)
        cli_usage_error("%s is a recording; give -o a name for the report, such as report.html",
                        output);
}

static void warn_of_typos(const struct report *report)
{
    ARRAY(const struct trace *) traces = {0};
    EACH (source, report->sources)
        EACH (tracer, source->charts.levels)
            *ARRAY_ADD(traces) = &tracer->trace;
    EACH (spec, report->plots->specs)
        panels_warn_of_columns(spec, traces.items, traces.count, false);
    free(traces.items);
}

int command_report(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *output = "", *config = NULL;
    for (int option; (option = cli_next_option(argc, argv, "o:", options, help)) != -1;)
        *(option == 'o' ? &output : &config) = optarg;
    if (!*output || optind == argc)
        cli_usage_error("give -o and a name for the report, then a recording");
    refuse_to_replace_a_recording(output);

    struct plots plots = {0};
    json_t *thresholds = cli_load_thresholds(config);
    struct report report = {.thresholds = thresholds, .plots = &plots};
    struct error why;
    if (!report_is_built_in(&why) || !plots_load(&plots, config, &why))
        cli_fail(&why);
    for (int i = optind; i < argc; i++)
        if (!report_add(&report, argv[i], (size_t)(argc - optind), &why))
            cli_fail(&why);
    warn_of_typos(&report);
    struct buffer page = {0};
    report_write(&report, &page);
    if (strcmp(output, "-") == 0)
        fwrite(page.bytes, 1, page.length, stdout);
    else if (!file_replace(output, buffer_text(&page), &why))
        cli_fail(&why);
    buffer_free(&page);
    report_free(&report);
    plots_free(&plots);
    json_decref(thresholds);
    return EXIT_SUCCESS;
}
