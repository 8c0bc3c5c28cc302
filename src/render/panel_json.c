#include "render/panel_json.h"

#include <math.h>
#include <stddef.h>

/* Of a column's range, which is finer than any screen. */
#define DIGITS 4

enum detail {
    UNUSED,
    MEANS,
    EXTREMES
};

static double rounded(double value, double step)
{
    return step >= 1 ? round(value / step) * step : round(value / step) / round(1 / step);
}

static json_t *list_cells(const struct trace *trace, size_t column, size_t offset)
{
    double least = trace_least(trace, column), most = trace_most(trace, column);
    double range = most > least ? most - least : fabs(most);
    double step = range > 1e-200 ? pow(10, ceil(log10(range)) - DIGITS) : 1;
    json_t *values = json_array();
    EACH (row, trace->rows) {
        const double *value = (const double *)((const char *)&row->cells[column] + offset);
        json_array_append_new(values, json_measure(rounded(*value, step)));
    }
    return values;
}

static json_t *describe_column(const struct trace *trace, size_t column, enum detail detail)
{
    if (detail == UNUSED)
        return json_null();
    const struct column *about = &trace->columns.items[column];
    json_t *out = json_pack("{s:b, s:o}", "steps", about->spans_interval || about->is_peak, "mean",
                            list_cells(trace, column, offsetof(struct trace_cell, mean)));
    bool has_spread = false;
    EACH (row, trace->rows)
        has_spread |= row->cells[column].most > row->cells[column].least;
    if (detail == EXTREMES && has_spread) {
        json_object_set_new(out, "least",
                            list_cells(trace, column, offsetof(struct trace_cell, least)));
        json_object_set_new(out, "most",
                            list_cells(trace, column, offsetof(struct trace_cell, most)));
    }
    return out;
}

static json_t *describe_rows(const struct trace *trace)
{
    json_t *ends = json_array(), *starts = json_object();
    for (size_t i = 0; i < trace->rows.count; i++) {
        const struct trace_row *row = &trace->rows.items[i];
        json_array_append_new(ends, json_measure(rounded(row->end_s, 1e-4)));
        if (i == 0 || row->after_gap) {
            char *key = alloc_format("%zu", i);
            json_object_set_new(starts, key, json_measure(rounded(row->begin_s, 1e-4)));
            free(key);
        }
    }
    return json_pack("{s:o, s:o, s:b}", "ends", ends, "starts", starts, "reduced",
                     trace->row_width_s > 0);
}

static json_t *describe_panel(const struct panel *panel, const struct plot_spec *spec,
                              bool is_default)
{
    static const char *const dashes[] = {
        [DASH_SOLID] = "solid", [DASH_DASHED] = "dashed", [DASH_DOTTED] = "dotted"};
    json_t *lines = json_array();
    EACH (line, panel->lines)
        json_array_append_new(lines, json_pack("{s:I, s:o, s:o, s:f, s:s}", "column",
                                               (json_int_t)line->column, "label",
                                               json_printable(line->label), "color",
                                               json_sprintf("#%06x", line->rgb), "width",
                                               line->width, "dash", dashes[line->dash]));
    return json_pack("{s:o, s:o, s:o, s:o, s:f, s:o, s:b, s:o, s:o, s:o, s:o, s:b}", "key",
                     json_printable(spec->key), "subset", json_printable(spec->subset), "title",
                     json_printable(panel->title), "unit", json_printable(panel->unit), "factor",
                     panel->factor, "lines", lines, "heat_map", panel->heat_map, "y_min",
                     json_measure(panel->y_min), "y_max", json_measure(panel->y_max), "limit",
                     json_measure(panel->limit), "limit_label",
                     json_printable(panel->limit_label.text), "is_default", is_default);
}

json_t *panel_json_of_level(const char *name, const struct trace *trace, const struct plots *plots)
{
    json_t *panels = json_array(), *columns = json_array();
    enum detail *details = alloc_zeroed(trace->columns.count, sizeof *details);
    plot_selection defaults = {0};
    plots_select_defaults(plots, &defaults);
    EACH (spec, plots->specs) {
        struct panel panel;
        bool is_default = false;
        panel_resolve(&panel, spec, trace, "");
        EACH (chosen, defaults)
            is_default |= *chosen == spec;
        EACH (line, panel.lines)
            details[line->column] =
                panel.heat_map && details[line->column] != EXTREMES ? MEANS : EXTREMES;
        if (panel.lines.count)
            json_array_append_new(panels, describe_panel(&panel, spec, is_default));
        panel_free(&panel);
    }
    for (size_t i = 0; i < trace->columns.count; i++)
        json_array_append_new(columns, describe_column(trace, i, details[i]));
    free(details);
    free(defaults.items);
    return json_pack("{s:s, s:o, s:o, s:o}", "name", name, "rows", describe_rows(trace), "columns",
                     columns, "panels", panels);
}
