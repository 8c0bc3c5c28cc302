/* jobvitals plot: draws a recording. */
#include <string.h>

#include "base/humanize.h"

#include "cli/cli.h"
#include "cli/panels.h"
#include "query/levels.h"
#include "query/tracer.h"
#include "render/gnuplot_run.h"
#include "render/gnuplot_script.h"

static const char help[] =
    "Usage: jobvitals plot [OPTION]... -o OUT.png|OUT.pdf|OUT.svg FILE\n\n"
    "Draws a recording with gnuplot.\n\n"
    "  -o, --output FILE    the picture; its ending picks the format\n"
    "      --metrics A,B    panels or subsets of plots.yaml, columns, or all\n"
    "      --level LEVEL    process, slurm, user or system (default: the job's)\n"
    "      --config DIR     a folder with a plots.yaml of your own\n"
    "      --list           list the subsets and their panels\n";

struct request {
    const char *output, *level, *config;
    char *metrics;
    bool list;
};

static struct request parse_request(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"metrics", required_argument, NULL, 'M'},
                                            {"level", required_argument, NULL, 'L'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"list", no_argument, NULL, 'T'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct request request = {0};
    for (int option; (option = cli_next_option(argc, argv, "o:", options, help)) != -1;) {
        if (option == 'o')
            request.output = optarg;
        else if (option == 'M')
            request.metrics = optarg;
        else if (option == 'L')
            request.level = cli_parse_level(optarg);
        else if (option == 'C')
            request.config = optarg;
        else
            request.list = true;
    }
    return request;
}

static void list_panels(const struct plots *plots)
{
    printf("%-12s %-20s %s\n", "SUBSET", "PANEL", "TITLE");
    for (size_t i = 0; i < plots->specs.count; i++) {
        const struct plot_spec *spec = &plots->specs.items[i];
        printf("%-12s %-20s %s\n", spec->subset, spec->key, spec->title);
    }
}

static void write_heading(struct figure *figure, const struct snapshot *snapshot, const char *level)
{
    summary_text_write_subject(&figure->title, snapshot->meta);
    buffer_printf(
        &figure->subtitle, "Level: %s. Started %s; %s recorded.", level,
        humanize_time((double)snapshot->start_epoch_us / 1e6, "%Y-%m-%d %H:%M:%S %Z").text,
        humanize_duration((double)snapshot->time_us / 1e6).text);
}

static void add_panels(struct figure *figure, const plot_selection *selection,
                       const struct trace *trace, const char *level, bool warn)
{
    struct buffer skipped = {0};
    for (size_t i = 0; i < selection->count; i++) {
        panels_warn_of_columns(selection->items[i], &trace, 1, true);
        if (!figure_add_panel(figure, selection->items[i], trace, "", false))
            buffer_printf(&skipped, "%s%s", skipped.length ? ", " : "", selection->items[i]->key);
    }
    if (skipped.length && (warn || !figure->panels.count)) {
        bool network = strstr(skipped.bytes, "net_") && strcmp(level, LEVEL_SYSTEM) != 0;
        cli_warn("no data at the %s level for %s%s", level, skipped.bytes,
                 network ? "; the network is measured at --level system" : "");
    }
    buffer_free(&skipped);
}

static bool draw(const struct figure *figure, const char *output, struct error *why)
{
    if (figure->panels.count == 0)
        return error_set(why, "there is nothing to draw");
    if (figure->panels.count > FIGURE_MAX_PANELS)
        return error_set(why, "a picture holds at most %d panels", FIGURE_MAX_PANELS);
    struct buffer script = {0};
    gnuplot_script_write(&script, figure);
    bool drawn = gnuplot_draw(buffer_text(&script), output, why);
    buffer_free(&script);
    return drawn;
}

int command_plot(int argc, char **argv)
{
    struct request request = parse_request(argc, argv);
    struct figure figure = {0};
    if (!request.list && (!request.output || !figure_format_of(request.output, &figure.format)))
        cli_usage_error("give -o and a file name that ends in .png, .pdf or .svg");
    struct plots plots = {0};
    struct error why;
    if (!plots_load(&plots, request.config, &why))
        cli_fail(&why);
    if (request.list) {
        list_panels(&plots);
        cli_exit(EXIT_SUCCESS);
    }
    struct tracer tracer;
    struct reader *reader = cli_open_recording(argc, argv, &request.level);
    tracer_init(&tracer, reader_snapshot(reader), request.level, view_define_columns);
    while (reader_next(reader))
        tracer_add(&tracer, reader_snapshot(reader));
    write_heading(&figure, reader_snapshot(reader), request.level);
    cli_close_recording(reader, argv[optind]);

    plot_selection selection = {0};
    if (!panels_choose(&plots, request.metrics, &tracer.trace, &selection, &why))
        cli_usage_error("%s", why.text);
    add_panels(&figure, &selection, &tracer.trace, request.level, request.metrics != NULL);
    if (!draw(&figure, request.output, &why))
        cli_fail(&why);
    figure_free(&figure);
    tracer_free(&tracer);
    free(selection.items);
    plots_free(&plots);
    return EXIT_SUCCESS;
}
