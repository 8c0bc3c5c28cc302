/* jobvitals report: writes an interactive HTML report. */
#include "render/report.h"
#include "base/file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/panels.h"

#define HINT "give -o and a name for the report, then a recording"

static struct {
    const char *output, *config;
} given;

static const struct cli_option options[] = {
    {OPTION_FILE("output", &given.output, "the report; - for standard output"), .letter = 'o',
     .words = WORDS("html")},
    {OPTION_CONFIG(&given.config, "plots.yaml, panels.yaml or findings.yaml")},
    {0},
};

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
    EACH (spec, report->plots->panels)
        panels_warn_of_columns(spec, traces.items, traces.count, false);
    free(traces.items);
}

static int write_report(struct operands paths)
{
    if (!given.output)
        cli_usage_error(HINT);
    refuse_to_replace_a_recording(given.output);

    struct library plots = panels_load(LIBRARY_OF_PLOTS, given.config);
    json_t *thresholds = cli_load_thresholds(given.config);
    struct report report = {.thresholds = thresholds, .plots = &plots};
    struct error why;
    if (!report_is_built_in(&why))
        cli_fail(&why);
    EACH (path, paths)
        if (!report_add(&report, *path, paths.count, &why))
            cli_fail(&why);
    warn_of_typos(&report);
    struct buffer page = {0};
    report_write(&report, &page);
    if (strcmp(given.output, "-") == 0)
        cli_print_text(&page);
    else if (!file_replace(given.output, buffer_text(&page), &why))
        cli_fail(&why);
    buffer_free(&page);
    report_free(&report);
    library_free(&plots);
    json_decref(thresholds);
    return EXIT_SUCCESS;
}

const struct cli_command report_command = {
    .usage = "[OPTION]... -o OUT.html FILE...",
    .about = "Writes one HTML file, which works offline, with the verdict, findings and charts. "
             "Several recordings, such as those of a job's nodes, are merged.",
    .options = options,
    .operands = RECORDINGS(1, ANY_NUMBER, HINT),
    .run = write_report,
};
