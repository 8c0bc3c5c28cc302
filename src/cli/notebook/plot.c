/* Cells as the panels that the widget and matplotlib draw. web/src/model.ts has the types. */
#include <math.h>

#include "cli/notebook/notebook.h"
#include "cli/panels.h"
#include "query/cell_trace.h"
#include "render/chart_json.h"

static json_t *list_bands(const struct cell_trace *trace)
{
    json_t *bands = json_array();
    EACH (band, trace->bands)
        json_array_append_new(bands,
                              json_pack("{s:I, s:f, s:f, s:b}", "cell", (json_int_t)band->index,
                                        "from_seconds", band->from_s, "to_seconds", band->to_s,
                                        "is_unfinished", band->is_unfinished));
    return bands;
}

/* As in JUmPER, an unknown name is only a warning, and the default panels stand in for none. */
static void choose(struct library *plots, const char *metrics, const struct trace *trace,
                   bool warns, panel_selection *out)
{
    struct error why;
    if (!panels_choose(plots, metrics, trace, out, &why) && warns && trace->rows.count)
        cli_warn("%s", why.text);
    if (!out->count)
        library_select_defaults(plots, out);
    EACH (panel, *out)
        if (warns && trace->rows.count)
            panels_warn_of_columns(*panel, &trace, 1, metrics != NULL);
}

static json_t *describe_level(const json_t *request, const struct cell_trace *cells,
                              struct library *plots, bool warns)
{
    const struct trace *trace = &cells->tracer.trace;
    panel_selection chosen = {0};
    choose(plots, json_string_at(request, "metrics"), trace, warns, &chosen);
    json_t *keys = json_array();
    EACH (panel, chosen)
        json_array_append_new(keys, json_printable((*panel)->key));
    bool offers_all = json_is_true(json_object_get(request, "all_panels"));
    json_t *level =
        chart_json_of_level(cells->level, trace, plots, offers_all ? NULL : &chosen, &chosen);
    json_object_set_new(level, "chosen", keys);
    json_object_set_new(level, "bands", list_bands(cells));
    json_object_set_new(level, "from_seconds", json_measure(cells->from_s));
    free(chosen.items);
    return level;
}

json_t *notebook_plot(const json_t *request)
{
    struct cell_range range = notebook_get_range(request);
    struct library plots = panels_load(LIBRARY_OF_PLOTS, json_string_at(request, "config"));
    struct error why;
    json_t *levels = json_array(), *name;
    size_t index;
    json_array_foreach (json_object_get(request, "levels"), index, name) {
        struct cell_trace trace = {
            .range = &range,
            .library = &plots,
            .level = notebook_parse_level(json_is_string(name) ? json_string_value(name) : ""),
            .hides_idle = json_is_true(json_object_get(request, "hide_idle")),
            .window_s = fmax(json_number_at(request, "window_seconds"), 0)};
        if (!cell_trace_read(&trace, &why))
            cli_fail(&why);
        json_array_append_new(levels, describe_level(request, &trace, &plots, index == 0));
        cell_trace_free(&trace);
    }
    library_free(&plots);
    free(range.paths.items);
    return json_pack("{s:o}", "levels", levels);
}
