#include "render/panel.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

/* Okabe and Ito's palette, which stays distinct with colour blindness; brown for its yellow. */
static const uint32_t palette[] = {0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7,
                                   0x56B4E9, 0xD55E00, 0x8C6D31, 0x7F7F7F};
#define MEAN_RGB 0x222222
#define DEVICE_WIDTH 1.3
/* Below this share of its limit, a line drawn to the limit's scale would lie on the axis. */
#define SMALLEST_VISIBLE_SHARE 0.05
#define HEADROOM 1.08

static struct panel_line *add_line(struct panel *panel, size_t column, const char *label,
                                   uint32_t rgb, double width)
{
    if (rgb == PLOTS_AUTOMATIC_COLOR)
        rgb = palette[panel->lines.count % COUNT_OF(palette)];
    struct panel_line *line = ARRAY_ADD(panel->lines);
    *line = (struct panel_line){.column = column, .label = label, .rgb = rgb, .width = width};
    return line;
}

static void add_named_lines(struct panel *panel, const struct plot_spec *spec)
{
    static const struct {
        enum line_dash dash;
        uint32_t rgb;
        double width;
    } summary_styles[] = {
        {DASH_DOTTED, 0x009E73, 1.3}, {DASH_SOLID, 0x0072B2, 2}, {DASH_DASHED, 0xE69F00, 1.3}};
    for (size_t i = 0; i < spec->lines.count; i++) {
        const struct plot_line *from = &spec->lines.items[i];
        size_t column = trace_find(panel->trace, from->column);
        if (column == SIZE_MAX)
            continue;
        struct panel_line *line = add_line(panel, column, from->label, from->rgb, from->width);
        if (spec->type == PLOT_SUMMARY) {
            line->dash = summary_styles[i].dash;
            line->rgb = summary_styles[i].rgb;
            line->width = summary_styles[i].width;
        }
    }
}

static void add_device_lines(struct panel *panel, const char *prefix)
{
    const struct trace *trace = panel->trace;
    size_t mean = SIZE_MAX;
    char *first_device = alloc_format("%s0", prefix);
    bool is_group = trace_find(trace, first_device) != SIZE_MAX;
    free(first_device);
    for (size_t i = 0; i < trace->columns.count; i++) {
        const struct column *column = &trace->columns.items[i];
        struct text suffix = text_of(column->name);
        if (!text_skip_prefix(&suffix, prefix) || text_equals(suffix, "min") ||
            text_equals(suffix, "max") || isnan(trace_most(trace, i)))
            continue;
        /* Of the group "temp_", "temp_room" and the group "temp_disk_" are no part. */
        if (is_group && !text_equals(suffix, "avg") &&
            suffix.start[strspn(suffix.start, "0123456789")])
            continue;
        if (text_equals(suffix, "avg"))
            mean = i;
        else
            add_line(panel, i, *column->device ? column->device : column->name,
                     PLOTS_AUTOMATIC_COLOR, DEVICE_WIDTH);
    }
    panel->heat_map = panel->lines.count > PANEL_MAX_DEVICE_LINES;
    if (mean != SIZE_MAX && panel->lines.count > 1 && !panel->heat_map)
        add_line(panel, mean, "Mean", MEAN_RGB, 1.5)->dash = DASH_DASHED;
}

/* JUmPER shows disk traffic in MiB/s when it is alone, and as it is beside other columns. */
static void choose_unit(struct panel *panel, const struct plot_spec *spec)
{
    const struct column *columns = panel->trace->columns.items;
    const struct column *first = &columns[panel->lines.items[0].column];
    panel->unit = first->unit;
    for (size_t i = 1; i < panel->lines.count; i++)
        if (strcmp(columns[panel->lines.items[i].column].unit, first->unit) != 0)
            panel->unit = "mixed units";
    if (spec->type == PLOT_SINGLE &&
        (strcmp(first->name, "io_read") == 0 || strcmp(first->name, "io_write") == 0)) {
        panel->unit = "MiB/s";
        panel->factor = 1.0 / (double)MIB;
    }
}

static void choose_scale(struct panel *panel, const struct plot_spec *spec)
{
    double least = 0, most = 0;
    bool remote = false;
    for (size_t i = 0; i < panel->lines.count; i++) {
        size_t position = panel->lines.items[i].column;
        const struct column *column = &panel->trace->columns.items[position];
        most = fmax(most, trace_most(panel->trace, position) * panel->factor);
        least = fmin(least, trace_least(panel->trace, position) * panel->factor);
        if (isnan(panel->limit)) {
            panel->limit = column->limit * panel->factor;
            remote = column->limit_is_remote;
        }
    }
    if (!remote || most == 0 || most >= panel->limit * SMALLEST_VISIBLE_SHARE)
        most = fmax(most, panel->limit);
    panel->y_min = isnan(spec->y_min) ? least * HEADROOM : spec->y_min;
    panel->y_max = isnan(spec->y_max) ? most * HEADROOM : spec->y_max;
    if (!(panel->y_max > panel->y_min))
        panel->y_max = panel->y_min + fmax(1, fabs(panel->y_min));
}

static void label_limit(struct panel *panel)
{
    bool singular = panel->limit == 1 && strcmp(panel->unit, "cores") == 0;
    snprintf(panel->limit_label.text, sizeof panel->limit_label.text, "Limit: %.12s %.10s%s",
             humanize_amount(panel->limit).text, singular ? "core" : panel->unit,
             panel->limit > panel->y_max ? " (off the scale)" : "");
}

/* A user's ylim is in the columns' own unit, which must then stay. */
static void prefer_mib_when_small(struct panel *panel, const struct plot_spec *spec)
{
    if (strcmp(panel->unit, "GiB") != 0 || panel->y_max >= 1 || !isnan(spec->y_min) ||
        !isnan(spec->y_max))
        return;
    panel->unit = "MiB";
    panel->factor *= 1024;
    panel->y_min *= 1024;
    panel->y_max *= 1024;
    panel->limit *= 1024;
}

void panel_resolve(struct panel *panel, const struct plot_spec *spec, const struct trace *trace,
                   const char *title_prefix)
{
    *panel = (struct panel){.trace = trace, .unit = "", .factor = 1, .limit = NAN};
    panel->title = alloc_format("%s%s", title_prefix, spec->title);
    if (spec->type == PLOT_MULTI)
        add_device_lines(panel, spec->lines.items[0].column);
    else
        add_named_lines(panel, spec);
    if (panel->lines.count)
        choose_unit(panel, spec);
    choose_scale(panel, spec);
    label_limit(panel);
    prefer_mib_when_small(panel, spec);
}

void panel_specify_custom(struct plots *plots, const struct trace *trace)
{
    EACH (column, trace->columns) {
        if (column->origin == COLUMN_CUSTOM)
            plots_add_for_column(plots, PLOTS_CUSTOM_SUBSET, column->name, PLOT_SINGLE,
                                 column->name);
        if (column->origin != COLUMN_CUSTOM_MEAN)
            continue;
        int length = (int)(strlen(column->name) - strlen("avg"));
        char *prefix = alloc_format("%.*s", length, column->name);
        char *key =
            alloc_format("%.*s", length - (length > 1 && prefix[length - 1] == '_'), prefix);
        plots_add_for_column(plots, PLOTS_CUSTOM_SUBSET, key, PLOT_MULTI, prefix);
        free(prefix);
        free(key);
    }
}

void panel_free(struct panel *panel)
{
    free(panel->title);
    free(panel->lines.items);
}
