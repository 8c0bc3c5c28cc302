/* One panel of plots.yaml. */
#include <math.h>

#include "config/color.h"
#include "config/plots.h"

#define MAX_WIDTH 20
#define MAX_YLIM 1e18

static const char *const type_names[] = {[PLOT_SINGLE] = "single_series",
                                         [PLOT_SUMMARY] = "summary_series",
                                         [PLOT_MULTI] = "multi_series",
                                         [PLOT_COMPOSITE] = "composite_series",
                                         NULL};
static const char *const source_keys[] = {[PLOT_SINGLE] = "column",
                                          [PLOT_SUMMARY] = "columns",
                                          [PLOT_MULTI] = "prefix",
                                          [PLOT_COMPOSITE] = "series"};
static const char *const panel_keys[] = {"type",   "title",  "label", "ylim",  "column", "columns",
                                         "prefix", "series", "color", "width", NULL};
static const char *const line_keys[] = {"column", "label", "color", "width", "y_axis", NULL};

static bool get_optional(struct yaml_file *file, const yaml_entries *fields, const char *key,
                         const char **value)
{
    const yaml_node_t *node = yaml_find(fields, key);
    return !node || yaml_get_string(file, node, key, value);
}

static bool check_keys(struct yaml_file *file, const yaml_entries *fields, const char *const *keys)
{
    int position;
    if (yaml_find(fields, "metric"))
        return yaml_file_fail(file, yaml_find(fields, "metric"),
                              "a plot names a \"column\"; a dashboard's panel, which names a "
                              "\"metric\", goes in panels.yaml");
    EACH (field, *fields)
        if (!yaml_get_choice(file, field->key_node, "key", keys, &position))
            return false;
    return true;
}

struct plot_line *plot_spec_add_line(struct plot_spec *spec, const char *column, const char *label)
{
    struct plot_line *line = ARRAY_ADD(spec->lines);
    *line = (struct plot_line){alloc_string(column), alloc_string(label), PLOTS_AUTOMATIC_COLOR,
                               PLOTS_DEFAULT_WIDTH};
    return line;
}

static bool parse_style(struct yaml_file *file, const yaml_entries *fields, struct plot_line *line)
{
    const char *color = NULL;
    const yaml_node_t *width = yaml_find(fields, "width");
    const yaml_node_t *axis = yaml_find(fields, "y_axis");
    int side; /* JUmPER accepts it, and draws on the left all the same */
    if (axis &&
        !yaml_get_choice(file, axis, "y_axis", (const char *const[]){"left", "right", NULL}, &side))
        return false;
    if (!get_optional(file, fields, "color", &color))
        return false;
    if (color && !color_parse(color, &line->rgb))
        return yaml_file_fail(file, yaml_find(fields, "color"),
                              "unknown color \"%.80s\"; use a CSS name such as %s, or \"#rrggbb\"",
                              color, color_nearest(color));
    if (width && !yaml_get_number(file, width, "width", &line->width))
        return false;
    return (line->width > 0 && line->width <= MAX_WIDTH) ||
           yaml_file_fail(file, width, "width must be above 0 and at most %d", MAX_WIDTH);
}

static bool parse_composite_line(struct yaml_file *file, const yaml_node_t *node,
                                 struct plot_spec *spec)
{
    yaml_entries fields = {0};
    const char *column = NULL, *label = NULL;
    bool sound = yaml_get_mapping(file, node, "an item of series", NULL, &fields) &&
                 check_keys(file, &fields, line_keys) &&
                 get_optional(file, &fields, "column", &column) &&
                 get_optional(file, &fields, "label", &label);
    if (sound)
        sound = column ? parse_style(file, &fields,
                                     plot_spec_add_line(spec, column, label ? label : column))
                       : yaml_file_fail(file, node, "an item of series needs a column");
    free(fields.items);
    return sound;
}

static bool parse_lines(struct yaml_file *file, const yaml_node_t *source, const char *label,
                        struct plot_spec *spec)
{
    static const char *const summary_labels[] = {"Min", "Average", "Max"};
    const char *key = source_keys[spec->type], *column;
    if (spec->type == PLOT_SINGLE || spec->type == PLOT_MULTI)
        return yaml_get_string(file, source, key, &column) &&
               plot_spec_add_line(spec, column, label);

    yaml_entries items = {0};
    bool sound = yaml_get_list(file, source, key, &items);
    if (sound && spec->type == PLOT_SUMMARY && items.count != COUNT_OF(summary_labels))
        sound = yaml_file_fail(file, source, "columns must name three: min, average and max");
    if (sound && (items.count == 0 || items.count > PLOTS_MAX_LINES))
        sound = yaml_file_fail(file, source, "series must have 1 to %d items", PLOTS_MAX_LINES);
    for (size_t i = 0; sound && i < items.count; i++)
        sound = spec->type == PLOT_COMPOSITE
                    ? parse_composite_line(file, items.items[i].value, spec)
                    : yaml_get_string(file, items.items[i].value, "a column", &column) &&
                          plot_spec_add_line(spec, column,
                                             summary_labels[i % COUNT_OF(summary_labels)]);
    free(items.items);
    return sound;
}

bool plots_parse_ylim(struct yaml_file *file, const yaml_node_t *node, double *y_min, double *y_max)
{
    yaml_entries ends = {0};
    double *values[] = {y_min, y_max};
    bool sound = yaml_get_list(file, node, "ylim", &ends);
    if (sound && !yaml_is_null(node) && ends.count != COUNT_OF(values))
        sound = yaml_file_fail(file, node, "ylim must be null or [min, max]");
    for (size_t i = 0; sound && i < ends.count && i < COUNT_OF(values); i++)
        sound = yaml_is_null(ends.items[i].value) ||
                yaml_get_number(file, ends.items[i].value, "an end of ylim", values[i]);
    if (sound && *y_min >= *y_max)
        sound = yaml_file_fail(file, node, "ylim's min must be below its max");
    if (sound && (fabs(*y_min) > MAX_YLIM || fabs(*y_max) > MAX_YLIM))
        sound = yaml_file_fail(file, node, "ylim must lie between %g and %g", -MAX_YLIM, MAX_YLIM);
    free(ends.items);
    return sound;
}

static bool parse_fields(struct yaml_file *file, const struct yaml_entry *entry,
                         const yaml_entries *fields, struct plot_spec *spec)
{
    const yaml_node_t *type = yaml_find(fields, "type");
    const char *title = entry->key, *label = entry->key;
    int position;
    if (!type)
        return yaml_file_fail(file, entry->key_node, "%.80s needs a type", entry->key);
    if (!yaml_get_choice(file, type, "type", type_names, &position) ||
        !get_optional(file, fields, "title", &title) ||
        !get_optional(file, fields, "label", &label))
        return false;
    spec->type = (enum plot_type)position;
    spec->title = alloc_string(title);
    const yaml_node_t *source = yaml_find(fields, source_keys[spec->type]);
    if (!source)
        return yaml_file_fail(file, entry->key_node, "%.80s is a %s, so it needs \"%s\"",
                              entry->key, type_names[spec->type], source_keys[spec->type]);
    if (spec->type != PLOT_SINGLE && (yaml_find(fields, "color") || yaml_find(fields, "width")))
        return yaml_file_fail(file, entry->key_node,
                              "color and width are for a single_series, or an item of series");
    return parse_lines(file, source, label, spec) && parse_style(file, fields, spec->lines.items) &&
           plots_parse_ylim(file, yaml_find(fields, "ylim"), &spec->y_min, &spec->y_max);
}

bool plot_spec_parse(struct yaml_file *file, const struct yaml_entry *entry, struct plot_spec *spec)
{
    *spec = (struct plot_spec){.key = alloc_string(entry->key), .y_min = NAN, .y_max = NAN};
    if (file->is_on_disk)
        spec->origin = alloc_format("%s:%zu", file->name, entry->key_node->start_mark.line + 1);
    yaml_entries fields = {0};
    bool sound = yaml_get_mapping(file, entry->value, entry->key, NULL, &fields) &&
                 check_keys(file, &fields, panel_keys) && parse_fields(file, entry, &fields, spec);
    free(fields.items);
    return sound;
}

void plot_spec_free(struct plot_spec *spec)
{
    for (size_t i = 0; i < spec->lines.count; i++) {
        free(spec->lines.items[i].column);
        free(spec->lines.items[i].label);
    }
    free(spec->lines.items);
    free(spec->subset);
    free(spec->key);
    free(spec->title);
    free(spec->origin);
}
