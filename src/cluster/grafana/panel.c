#include "cluster/grafana/panel.h"

#include <math.h>
#include <string.h>

#include "render/library_text.h"

#define PLUGIN_VERSION "4.20.0"
#define WORD_JOINER "\xe2\x81\xa0"
#define CHART_POINTS 600
#define HEAT_MAP_POINTS 96
#define NO_DATA "No data in this range"

/* The data source's numbers for them. */
enum format {
    FORMAT_SERIES,
    FORMAT_TABLE
};

/* Grafana has no escape for $name and [[name]], so an invisible character breaks them up. */
json_t *grafana_text(const char *text)
{
    struct buffer out = {0};
    for (const char *at = text; *at; at++) {
        buffer_append_byte(&out, (unsigned char)*at);
        if (at[1] && (*at == '$' || (*at == '[' && at[1] == '[')))
            buffer_printf(&out, WORD_JOINER);
    }
    json_t *string = json_printable(out.length ? out.bytes : "");
    buffer_free(&out);
    return string;
}

json_t *grafana_unit(const char *unit)
{
    static const char *const known[][2] = {
        {"", "short"},           {"%", "percent"},       {"bytes", "bytes"}, {"bytes/s", "binBps"},
        {"W", "watt"},           {"°C", "celsius"},      {"s", "s"},         {"ms", "ms"},
        {"Hz", "hertz"},         {"MHz", "suffix: MHz"}, {"J", "joule"},     {"1/s", "count:/s"},
        {"1/min", "count:/min"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i][0], unit) == 0)
            return json_string(known[i][1]);
    /* A count is shortened to K and M, which would not suit a share. */
    char *own = alloc_format(*unit == '%' ? "suffix:%s" : "count:%s", unit);
    json_t *string = grafana_text(own);
    free(own);
    return string;
}

json_t *grafana_source_reference(const struct grafana_source *source)
{
    return json_pack("{s:s, s:s}", "type", GRAFANA_SOURCE_TYPE, "uid", source->uid);
}

json_t *grafana_defaults(json_t *panel)
{
    return json_object_at(json_object_at(panel, "fieldConfig"), "defaults");
}

static json_t *new_panel(const struct grafana_context *context, const struct panel *about,
                         const char *type, json_t *options)
{
    struct buffer markdown = {0};
    markdown_escape(&markdown, about->description);
    json_t *panel = json_pack("{s:s, s:o, s:o, s:o, s:[], s:{s:{s:o, s:s}, s:[]}, s:o}", "type",
                              type, "title", grafana_text(about->title), "description",
                              grafana_text(markdown.length ? markdown.bytes : ""), "datasource",
                              grafana_source_reference(&context->source), "targets", "fieldConfig",
                              "defaults", "unit", grafana_unit(about->unit), "noValue", NO_DATA,
                              "overrides", "options", options);
    buffer_free(&markdown);
    return panel;
}

/* Takes over `sql`. */
static void add_target(const struct grafana_context *context, json_t *panel, enum format format,
                       char *sql)
{
    json_t *targets = json_object_get(panel, "targets");
    char name[] = {(char)('A' + json_array_size(targets)), '\0'};
    json_t *target = json_pack("{s:s, s:o, s:s, s:s, s:s, s:i, s:s}", "refId", name, "datasource",
                               grafana_source_reference(&context->source), "pluginVersion",
                               PLUGIN_VERSION, "editorType", "sql", "queryType",
                               format == FORMAT_SERIES ? "timeseries" : "table", "format", format,
                               "rawSql", sql);
    json_array_append_new(targets, target);
    free(sql);
}

void grafana_set_column(json_t *panel, const char *column, const char *property, json_t *value)
{
    json_array_append_new(json_object_get(json_object_at(panel, "fieldConfig"), "overrides"),
                          json_pack("{s:{s:s, s:{s:s, s:[s]}}, s:[{s:s, s:o}]}", "matcher", "id",
                                    "byNames", "options", "mode", "include", "names", column,
                                    "properties", "id", property, "value", value));
}

static json_t *new_chart(const struct grafana_context *context, const struct panel *about)
{
    json_t *panel =
        new_panel(context, about, "timeseries",
                  json_pack("{s:{s:b, s:s, s:s, s:[]}, s:{s:s, s:s}}", "legend", "showLegend", true,
                            "displayMode", "list", "placement", "bottom", "calcs", "tooltip",
                            "mode", "multi", "sort", "desc"));
    json_t *defaults = grafana_defaults(panel);
    json_t *custom =
        json_pack("{s:s, s:i, s:i, s:s, s:i, s:{s:s, s:s}}", "drawStyle", "line", "lineWidth", 1,
                  "fillOpacity", about->stacks_lines ? 40 : 8, "showPoints", "auto", "spanNulls",
                  GRAFANA_JOINED_GAP_S * 1000, "stacking", "mode",
                  about->stacks_lines ? "normal" : "none", "group", "A");
    if (isnan(about->y_min))
        json_object_set_new(custom, "axisSoftMin", json_integer(0));
    else
        json_object_set_new(defaults, "min", json_measure(about->y_min));
    if (!isnan(about->y_max))
        json_object_set_new(defaults, "max", json_measure(about->y_max));
    json_object_set_new(defaults, "custom", custom);
    json_object_set_new(defaults, "displayName", json_string("${__field.labels.line}"));
    json_object_set_new(defaults, "color", json_pack("{s:s}", "mode", "palette-classic"));
    json_object_set_new(panel, "maxDataPoints", json_integer(CHART_POINTS));
    json_object_set_new(panel, "interval", json_string("1s"));
    return panel;
}

json_t *grafana_chart(const struct grafana_context *context, const struct panel *about, char *sql)
{
    json_t *panel = new_chart(context, about);
    add_target(context, panel, FORMAT_SERIES, sql);
    return panel;
}

static json_t *only_value(void)
{
    return json_pack("{s:[s], s:s, s:b}", "calcs", "lastNotNull", "fields", "", "values", false);
}

json_t *grafana_score(const struct grafana_context *context, const struct panel *about, char *sql)
{
    json_t *panel =
        new_panel(context, about, "gauge",
                  json_pack("{s:o, s:b, s:b}", "reduceOptions", only_value(), "showThresholdLabels",
                            false, "showThresholdMarkers", true));
    json_t *scale = json_pack("{s:i, s:i, s:i, s:{s:s}, s:{s:s, s:[{s:s, s:n}, {s:s, s:i}, "
                              "{s:s, s:i}]}}",
                              "min", 0, "max", 100, "decimals", 0, "color", "mode", "thresholds",
                              "thresholds", "mode", "absolute", "steps", "color", "red", "value",
                              "color", "orange", "value", 30, "color", "green", "value", 70);
    json_object_update_new(grafana_defaults(panel), scale);
    add_target(context, panel, FORMAT_TABLE, sql);
    return panel;
}

json_t *grafana_number(const struct grafana_context *context, const struct panel *about, char *sql)
{
    json_t *panel =
        new_panel(context, about, "stat",
                  json_pack("{s:o, s:s, s:s, s:s}", "reduceOptions", only_value(), "colorMode",
                            "none", "graphMode", "none", "textMode", "value"));
    add_target(context, panel, FORMAT_TABLE, sql);
    return panel;
}

/* Each line is a row of cells. Unless told otherwise, Grafana hides those at 0: the idle GPUs. */
json_t *grafana_heat_map(const struct grafana_context *context, const struct panel *about,
                         char *sql)
{
    json_t *color = json_pack("{s:s, s:s, s:i, s:i, s:i, s:b}", "mode", "scheme", "scheme",
                              "RdYlGn", "steps", 64, "min", 0, "max", 100, "reverse", false);
    json_t *panel = new_panel(
        context, about, "heatmap",
        json_pack("{s:b, s:i, s:o, s:{s:i}, s:{s:o}, s:{s:s}, s:{s:s, s:b}, s:{s:b}, s:{s:s}}",
                  "calculate", false, "cellGap", 1, "color", color, "filterValues", "le", -1,
                  "cellValues", "unit", grafana_unit(about->unit), "rowsFrame", "layout", "unknown",
                  "yAxis", "axisPlacement", "left", "reverse", true, "legend", "show", true,
                  "tooltip", "mode", "single"));
    json_object_set_new(panel, "maxDataPoints", json_integer(HEAT_MAP_POINTS));
    json_object_set_new(panel, "interval", json_string("1m"));
    add_target(context, panel, FORMAT_SERIES, sql);
    return panel;
}

json_t *grafana_table(const struct grafana_context *context, const struct panel *about, char *sql)
{
    json_t *panel = new_panel(context, about, "table",
                              json_pack("{s:b, s:s}", "showHeader", true, "cellHeight", "sm"));
    /* Any other unit would shorten a job's id as if it were a number. */
    json_object_set_new(grafana_defaults(panel), "unit", json_string("none"));
    /* A table shows noValue in each empty cell. */
    json_object_del(grafana_defaults(panel), "noValue");
    json_object_set_new(grafana_defaults(panel), "mappings",
                        json_pack("[{s:s, s:{s:s, s:{s:s}}}]", "type", "special", "options",
                                  "match", "null+nan", "result", "text", "-"));
    add_target(context, panel, FORMAT_TABLE, sql);
    return panel;
}

json_t *grafana_flame(const struct grafana_context *context, const struct panel *about,
                      enum flame_kind kind)
{
    struct sql_scope scope = grafana_scope(context);
    json_t *panel = new_panel(context, about, "flamegraph", json_object());
    json_object_set_new(grafana_defaults(panel), "unit", grafana_unit("s"));
    add_target(context, panel, FORMAT_TABLE, sql_flame_graph(&scope, kind));
    return panel;
}

json_t *grafana_panel(const struct grafana_context *context, const struct panel *panel)
{
    if (panel->type == PANEL_FLAME)
        return grafana_flame(context, panel, FLAME_NATIVE);
    if (panel->type == PANEL_SCORE)
        return grafana_score(context, panel, grafana_score_sql(context, panel->measures.items));
    json_t *chart = new_chart(context, panel);
    EACH (measure, panel->measures) {
        /* A colour is tied to the name of a column. */
        char *column = measure->color
                           ? alloc_format("value_%td", measure - panel->measures.items + 1)
                           : alloc_string("value");
        add_target(context, chart, FORMAT_SERIES, grafana_lines_sql(context, measure, column));
        if (measure->color)
            grafana_set_column(chart, column, "color",
                               json_pack("{s:s, s:s}", "mode",
                                         measure->by.count ? "shades" : "fixed", "fixedColor",
                                         measure->color));
        free(column);
    }
    return chart;
}
