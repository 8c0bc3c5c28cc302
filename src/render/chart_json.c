#include "render/chart_json.h"

#include <math.h>

#include "base/array.h"

/* Of a line's range, which is finer than any screen. */
#define DIGITS 4

/* Where a level first has a column's values. */
struct first_use {
    size_t line;   /* counted through all its charts */
    double factor; /* 0 while there is no use */
    bool has_extremes;
};

struct level_uses {
    struct first_use *by_column;
    size_t lines;
};

json_t *panel_json(const struct panel *panel)
{
    const char *type = panel_has_lines(panel)       ? "lines"
                       : panel->type == PANEL_SCORE ? "score"
                                                    : "flame";
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:b, s:b, s:o, s:o}", "key",
                     json_printable(panel->key), "title", json_printable(panel->title),
                     "description", json_printable(panel->description), "subset",
                     json_printable(panel->subset), "group", json_printable(panel->group),
                     "section", json_printable(panel->section), "unit", json_printable(panel->unit),
                     "type", type, "is_of_job", panel_is_of_job(panel), "stacks_lines",
                     panel->stacks_lines, "y_min", json_measure(panel->y_min), "y_max",
                     json_measure(panel->y_max));
}

/* A step of 0 keeps the value exact. */
static json_t *rounded(double value, double step)
{
    return json_measure(step == 0   ? value
                        : step >= 1 ? round(value / step) * step
                                    : round(value / step) / round(1 / step));
}

static void put_values(json_t *out, const struct chart *chart, const struct chart_line *line,
                       bool is_exact)
{
    double range =
        (line->most > line->least ? line->most - line->least : fabs(line->most)) * chart->factor;
    double step = is_exact ? 0 : range > 1e-200 ? pow(10, ceil(log10(range)) - DIGITS) : 1;
    json_object_set_new(out, "last", rounded(line->last * chart->factor, step));
    json_object_set_new(out, "most", rounded(line->most * chart->factor, step));
    json_t *values = json_array(), *lows = NULL, *highs = NULL;
    json_object_set_new(out, "values", values);
    if (line->has_spread && !chart->heat_map) {
        json_object_set_new(out, "lows", lows = json_array());
        json_object_set_new(out, "highs", highs = json_array());
    }
    EACH (row, chart->trace->rows) {
        const struct trace_cell *cell = &row->cells[line->column];
        json_array_append_new(values, rounded(cell->mean * chart->factor, step));
        if (lows) {
            json_array_append_new(lows, rounded(cell->least * chart->factor, step));
            json_array_append_new(highs, rounded(cell->most * chart->factor, step));
        }
    }
}

static void put_values_once(json_t *out, const struct chart *chart, const struct chart_line *line,
                            struct level_uses *uses)
{
    struct first_use *first = &uses->by_column[line->column];
    if (first->factor == chart->factor && (first->has_extremes || chart->heat_map)) {
        json_object_set_new(out, "same_as", json_integer((json_int_t)first->line));
    } else {
        put_values(out, chart, line, false);
        *first = (struct first_use){uses->lines, chart->factor, !chart->heat_map};
    }
    uses->lines++;
}

static json_t *describe_look(const struct chart *chart, const struct chart_line *line)
{
    static const char *const dashes[] = {
        [DASH_SOLID] = "solid", [DASH_DASHED] = "dashed", [DASH_DOTTED] = "dotted"};
    const struct column *column = &chart->trace->columns.items[line->column];
    json_t *labels = json_object();
    for (size_t i = 0; line->keys && i < line->keys->count; i++)
        json_put_string(labels, line->measure->by.items[i], line->keys->items[i]);
    return json_pack("{s:o, s:o, s:o, s:f, s:s, s:b}", "label", json_printable(line->label),
                     "labels", labels, "color", json_printable(line->color), "width", line->width,
                     "dash", dashes[line->dash], "steps",
                     column->spans_interval || column->is_peak);
}

/* `uses` is NULL for a chart that stands alone. */
static json_t *describe_chart(const struct chart *chart, struct level_uses *uses)
{
    json_t *out = panel_json(chart->panel), *lines = json_array();
    EACH (line, chart->lines) {
        json_t *described = describe_look(chart, line);
        if (uses)
            put_values_once(described, chart, line, uses);
        else
            put_values(described, chart, line, true);
        json_array_append_new(lines, described);
    }
    json_object_update_new(
        out,
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:I}", "unit", json_printable(chart->unit),
                  "y_min", json_measure(chart->y_min), "y_max", json_measure(chart->y_max), "limit",
                  json_measure(chart->limit), "limit_label",
                  json_printable(chart->limit_label.text), "heat_map", chart->heat_map, "lines",
                  lines, "lines_left_out", (json_int_t)chart->lines_left_out));
    return out;
}

json_t *chart_json(const struct chart *chart)
{
    return describe_chart(chart, NULL);
}

static json_t *describe_rows(const struct trace *trace)
{
    json_t *ends = json_array(), *starts = json_object();
    for (size_t i = 0; i < trace->rows.count; i++) {
        const struct trace_row *row = &trace->rows.items[i];
        json_array_append_new(ends, rounded(row->end_s, 1e-4));
        if (i == 0 || row->after_gap)
            json_object_set_new(starts, humanize_number((double)i, 0).text,
                                rounded(row->begin_s, 1e-4));
    }
    return json_pack("{s:o, s:o, s:b}", "ends", ends, "starts", starts, "reduced",
                     trace->row_width_s > 0);
}

json_t *chart_json_of_level(const char *name, const struct trace *trace,
                            const struct library *library, const panel_selection *panels,
                            const panel_selection *shown)
{
    json_t *charts = json_array();
    struct level_uses uses = {alloc_zeroed(trace->columns.count, sizeof *uses.by_column), 0};
    for (size_t i = 0; i < (panels ? panels->count : library->panels.count); i++) {
        struct chart chart;
        chart_of_recording(&chart, panels ? panels->items[i] : &library->panels.items[i], trace,
                           "");
        if (chart.lines.count) {
            json_t *described = describe_chart(&chart, &uses);
            json_object_set_new(described, "is_default",
                                json_boolean(ARRAY_HAS(*shown, chart.panel)));
            json_array_append_new(charts, described);
        }
        chart_free(&chart);
    }
    free(uses.by_column);
    return json_pack("{s:s, s:o, s:o}", "name", name, "rows", describe_rows(trace), "panels",
                     charts);
}
