/* What users write or edit: the YAML files, their collectors' output, jobstats' logs, and marks. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/panels.h"
#include "collect/custom/python_values.h"
#include "collect/custom/readings.h"
#include "config/built_in.h"
#include "config/library_panel.h"
#include "config/thresholds.h"
#include "fuzz.h"
#include "insight/summary.h"
#include "query/stats_log.h"
#include "render/gnuplot_script.h"
#include "render/library_text.h"
#include "render/panel_json.h"
#include "render/prometheus.h"
#include "sampler/marks.h"

#define GOLDEN FUZZ_DATA "/format-1/job.jvr"

/* Whether it loaded. A refusal must name the file. */
static bool check_load(bool is_loaded, const struct error *why, const char *name)
{
    if (!is_loaded && !strstr(why->text, name))
        fuzz_fail(why->text, name, 0);
    return is_loaded;
}

static void draw(const plot_selection *panels, const struct trace *trace)
{
    struct figure figure = {0};
    struct buffer script = {0};
    for (size_t i = 0; i < panels->count && figure.panels.count < FIGURE_MAX_PANELS; i++)
        figure_add_panel(&figure, panels->items[i], trace, "", true);
    if (figure.panels.count)
        gnuplot_script_write(&script, &figure);
    buffer_free(&script);
    figure_free(&figure);
}

static const struct trace *golden_trace(void)
{
    static struct tracer tracer;
    struct error why;
    if (!tracer.trace.rows.count) {
        struct reader *reader = reader_open(GOLDEN, &why);
        tracer_init(&tracer, reader_snapshot(reader), "process", view_define_columns);
        while (reader_next(reader))
            tracer_add(&tracer, reader_snapshot(reader));
        trace_reduce(&tracer.trace, 4);
        reader_close(reader);
    }
    return &tracer.trace;
}

void fuzz_plots(struct text input)
{
    struct plots plots = {0};
    struct error why;
    plot_selection panels = {0};
    char *content = alloc_format("%.*s", (int)input.length, input.start);
    if (check_load(plots_merge_text(&plots, "plots.yaml", content, &why), &why, "plots.yaml")) {
        plots_select_defaults(&plots, &panels);
        panels_choose(&plots, "all", golden_trace(), &panels, &why);
        draw(&panels, golden_trace());
        fuzz_check_json(panel_json_of_level("process", golden_trace(), &plots));
    }
    free(content);
    free(panels.items);
    plots_free(&plots);
}

static void take_output(const struct collector_setting *setting, struct text output,
                        struct snapshot *out)
{
    struct readings readings = {.name = setting->name, .source = setting->custom};
    json_t *python = NULL;
    for (struct text reading; fuzz_next_part(&output, &reading);) {
        snapshot_clear_values(out);
        if (setting->custom->python) {
            python_values_take(&python, reading);
            python_values_record(python, 0, out);
        } else {
            readings_restart(&readings, false);
            readings_add_lines(&readings, reading, NS_PER_SECOND);
            readings_record(&readings, 0, out);
        }
    }
    readings_free(&readings);
    json_decref(python);
}

/* The first part is the file, and the others are what each collector gives. None is run. */
void fuzz_collectors(struct text input)
{
    struct text file = {"", 0};
    struct collector_settings settings;
    struct snapshot snapshot;
    struct error why;
    fuzz_next_part(&input, &file);
    REQUIRE(fuzz_write("collectors.yaml", file));
    check_load(collectors_load(&settings, COLLECT_FOR_JOB, ".", &why), &why, "collectors.yaml");
    snapshot_init(&snapshot);
    EACH (setting, settings.of)
        if (setting->custom)
            take_output(setting, input, &snapshot);
    struct view view;
    view_init(&view, &snapshot, "system");
    view_advance(&view, &snapshot);
    view_free(&view);
    struct buffer text = {0};
    prometheus_write_sources(&text, &(struct prometheus_source){&snapshot, NULL}, 1);
    fuzz_check_exposition(&text);
    snapshot_free(&snapshot);
    collectors_free(&settings);
}

void fuzz_findings(struct text input)
{
    json_t *thresholds;
    struct error why;
    REQUIRE(fuzz_write("findings.yaml", input));
    if (check_load(thresholds_load(&thresholds, ".", &why), &why, "findings.yaml"))
        fuzz_check_json(summary_of_file(GOLDEN, thresholds, &why));
    json_decref(thresholds);
}

static void parse_each_panel(struct yaml_file *file, const struct yaml_entry *subset)
{
    yaml_entries entries = {0};
    yaml_get_mapping(file, subset->value, subset->key, NULL, &entries);
    EACH (entry, entries) {
        struct library_panel panel;
        check_load(library_parse_panel(file, entry, &panel), file->why, file->name);
        library_free_panel(&panel);
    }
    free(entries.items);
}

static void parse_panels_alone(struct text input)
{
    struct yaml_file file;
    struct error why;
    yaml_entries top = {0}, subsets = {0};
    if (!yaml_file_parse(&file, "panels.yaml", input, &why))
        return;
    if (yaml_get_top(&file, LABELS("subsets", "dashboards"), &top))
        yaml_get_mapping(&file, yaml_find(&top, "subsets"), "subsets", NULL, &subsets);
    EACH (subset, subsets)
        parse_each_panel(&file, subset);
    free(top.items);
    free(subsets.items);
    yaml_file_close(&file);
}

/* Loading the built-in library takes most of the time, so few inputs are merged over it. */
void fuzz_panels(struct text input)
{
    parse_panels_alone(input);
    if (input.length % 32 != 1)
        return;
    struct library library;
    struct error why;
    struct buffer text = {0};
    REQUIRE(fuzz_write("panels.yaml", input));
    if (check_load(library_load(&library, ".", &why), &why, "panels.yaml")) {
        library_write_markdown(&text, &library);
        fuzz_check_text(&text);
        library_free(&library);
    }
}

void fuzz_logs(struct text input)
{
    static struct plots plots;
    struct error why;
    REQUIRE(plots.specs.count || plots_merge_text(&plots, "", built_in_jobstats_yaml, &why));
    REQUIRE(fuzz_write("stats.log", input));
    for (enum stats_log_kind kind = 0; kind < STATS_LOG_KINDS; kind++) {
        struct stats_log log;
        if (!check_load(stats_log_read(&log, "stats.log", kind, 0, &why), &why, "stats.log"))
            continue;
        plot_selection panels = {0};
        REQUIRE(plots_select(&plots, stats_log_layouts[kind].name, &panels, &why));
        EACH (device, log.devices)
            draw(&panels, &device->trace);
        free(panels.items);
        stats_log_free(&log);
    }
}

/* A part is a message. */
void fuzz_marks(struct text input)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0);
    REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0);
    struct snapshot snapshot;
    struct mark_request request;
    snapshot_init(&snapshot);
    for (struct text part; fuzz_next_part(&input, &part);)
        if (send(ends[1], part.start, part.length, 0) >= 0 && marks_receive(ends[0], &request))
            snapshot_add_mark(&snapshot, (int64_t)part.length, request.name);
    EACH (mark, snapshot.marks) {
        REQUIRE(*mark->name && strlen(mark->name) <= MARK_MAX_BYTES);
        fuzz_check_json(json_string(mark->name));
    }
    snapshot_free(&snapshot);
    close(ends[0]);
    close(ends[1]);
}
