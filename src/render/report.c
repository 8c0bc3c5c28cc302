#include "render/report.h"

#include <math.h>

#include "base/number.h"
#include "config/built_in.h"
#include "insight/hot_functions.h"
#include "render/flame_json.h"
#include "render/report_page.h"
#include "render/summary_text.h"

/* Of all flame graphs together, which leaves the charts over half of the page. */
#define MOST_FLAME_BYTES 2000000
#define MOST_FLAME_SPANS 2000

bool report_is_built_in(struct error *why)
{
    return *built_in_script ||
           error_set(
               why,
               "this jobvitals was built without the report, which needs npm; see docs/install.md");
}

static json_t *describe_flame(const char *path, size_t count)
{
    struct error why;
    struct reader *reader = reader_open(path, &why);
    if (!reader)
        return json_null();
    struct flame flame;
    flame_init(&flame);
    flame_add_timeline(&flame, reader, MOST_FLAME_SPANS);
    flame_read_stacks(&flame, 0, path, reader_snapshot(reader));
    flame_read_cpu_time(&flame, 0, reader);
    reader_close(reader);
    json_t *model =
        flame_json(&flame, hot_functions_choose_kind(&flame), true, MOST_FLAME_BYTES / count);
    /* The graph has its own table, and names can be long. */
    json_t *kinds = json_object_get(model, "kinds"), *kind;
    const char *name;
    json_object_del(model, "top_functions");
    json_object_foreach (kinds, name, kind)
        json_object_del(kind, "top_functions");
    flame_free(&flame);
    return model;
}

bool report_add(struct report *report, const char *path, size_t count, struct error *why)
{
    struct reader *reader = reader_open(path, why);
    if (!reader)
        return false;
    const struct snapshot *snapshot = reader_snapshot(reader);
    struct report_source *source = ARRAY_ADD(report->sources);
    report_charts_init(&source->charts, report->plots, snapshot, count);
    struct analysis analysis = {0};
    while (reader_next(reader)) {
        analysis_add(&analysis, snapshot);
        report_charts_add(&source->charts, snapshot);
    }
    if (!report->summaries)
        report->summaries = json_array();
    json_array_append_new(report->summaries,
                          summary_of_reader(reader, &analysis, path, report->thresholds));
    source->flame =
        json_object_get(snapshot->meta, "profile") ? describe_flame(path, count) : json_null();
    analysis_free(&analysis);
    reader_close(reader);
    return true;
}

static double offset_of(const json_t *recording, const json_t *whole)
{
    return fmax(json_number_at(recording, "start_time") - json_number_at(whole, "start_time"), 0);
}

static json_t *describe_overlay(const struct report *report, const json_t *whole, size_t rows)
{
    struct report_node *nodes = alloc_zeroed(report->sources.count, sizeof *nodes);
    for (size_t i = 0; i < report->sources.count; i++) {
        const json_t *summary = json_array_get(report->summaries, i);
        nodes[i] = (struct report_node){
            &report->sources.items[i].charts, json_string_at(summary, "node"),
            json_string_at(summary, "judged_level"), offset_of(summary, whole)};
    }
    json_t *source =
        json_pack("{s:s, s:n, s:i, s:o}", "name", "All nodes", "recording", "offset_seconds", 0,
                  "levels", report_charts_json_of_nodes(nodes, report->sources.count, rows));
    free(nodes);
    return source;
}

static json_t *describe_sources(struct report *report, const json_t *whole, size_t rows)
{
    json_t *sources = json_array();
    bool are_nodes = json_object_get(whole, "imbalance");
    if (are_nodes)
        json_array_append_new(sources, describe_overlay(report, whole, rows));
    for (size_t i = 0; i < report->sources.count; i++) {
        const json_t *summary = json_array_get(report->summaries, i);
        json_t *levels = report_charts_json(&report->sources.items[i].charts, rows);
        json_array_append_new(sources,
                              json_pack("{s:s, s:I, s:o, s:o, s:O}", "name",
                                        json_string_at(summary, are_nodes ? "node" : "file"),
                                        "recording", (json_int_t)i, "offset_seconds",
                                        json_measure(are_nodes ? offset_of(summary, whole) : 0),
                                        "levels", levels, "flame", report->sources.items[i].flame));
    }
    return sources;
}

static int64_t most_rows(const struct report *report)
{
    int64_t most = 0;
    EACH (source, report->sources)
        most = max64(most, (int64_t)report_charts_rows(&source->charts));
    return most;
}

void report_write(struct report *report, struct buffer *out)
{
    json_t *whole = summary_combine(report->summaries, report->thresholds);
    struct buffer title = {0}, text = {0};
    summary_text_write_subject(&title, whole);
    summary_text_write(&text, whole, SUMMARY_FULL);
    for (size_t rows = REPORT_MOST_ROWS;;) {
        json_t *model =
            json_pack("{s:o, s:O, s:o}", "title", json_printable(title.bytes), "summary", whole,
                      "sources", describe_sources(report, whole, rows));
        buffer_resize(out, 0);
        report_page_write(out, title.bytes, text.bytes, model);
        json_decref(model);
        if (out->length <= REPORT_MAX_BYTES || rows == REPORT_FEWEST_ROWS)
            break;
        double fitting = 0.9 * (double)min64((int64_t)rows, most_rows(report)) * REPORT_MAX_BYTES /
                         (double)out->length;
        rows = (size_t)fmax(fitting, REPORT_FEWEST_ROWS);
    }
    buffer_free(&title);
    buffer_free(&text);
    json_decref(whole);
}

void report_free(struct report *report)
{
    EACH (source, report->sources) {
        report_charts_free(&source->charts);
        json_decref(source->flame);
    }
    free(report->sources.items);
    json_decref(report->summaries);
}
