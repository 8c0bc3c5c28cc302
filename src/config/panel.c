#include "config/panel.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "config/panel_line.h"

#define MAX_YLIM 1e18
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const type_names[] = {[PANEL_SINGLE] = "single_series",
                                         [PANEL_SUMMARY] = "summary_series",
                                         [PANEL_MULTI] = "multi_series",
                                         [PANEL_COMPOSITE] = "composite_series",
                                         [PANEL_SCORE] = "score",
                                         [PANEL_FLAME] = "flame_graph",
                                         NULL};

static struct panel new_panel(const char *subset, const char *key)
{
    const char *slash = strstr(subset, " / ");
    size_t group_bytes = slash ? (size_t)(slash - subset) : strlen(subset);
    return (struct panel){
        .key = text_make_printable(alloc_string(key)),
        .subset = text_make_printable(alloc_string(subset)),
        .group = text_make_printable(alloc_format("%.*s", (int)group_bytes, subset)),
        .section = text_make_printable(alloc_string(slash ? slash + strlen(" / ") : "")),
        .y_min = NAN,
        .y_max = NAN};
}

/* JUmPER shows disk traffic in MiB/s when it is alone, and as it is beside other columns. */
static void convert_disk_traffic(struct panel *panel)
{
    struct measure *only = panel->measures.items;
    if (panel->type != PANEL_SINGLE || !only->column || *panel->unit ||
        !text_is_among(text_of(only->column), KEYS("io_read", "io_write")))
        return;
    free(panel->unit);
    panel->unit = alloc_string("MiB/s");
    only->scale = 1.0 / (double)MIB;
}

struct panel panel_of_column(const char *subset, const char *key, const char *title,
                             enum panel_type type, const char *column)
{
    struct panel panel = new_panel(subset, key);
    panel.type = type;
    panel.title = alloc_string(title);
    panel.description = alloc_string("");
    panel.unit = alloc_string("");
    *ARRAY_ADD(panel.measures) = (struct measure){.label = alloc_string(title),
                                                  .width = MEASURE_DEFAULT_WIDTH,
                                                  .column = alloc_string(column),
                                                  .scale = 1};
    convert_disk_traffic(&panel);
    return panel;
}

static bool read_composite(struct yaml_file *file, const struct line_fields *whole,
                           struct panel *panel)
{
    const yaml_node_t *node = yaml_find(whole->own, "series");
    yaml_entries items = {0};
    bool sound = yaml_get_list(file, node, "series", &items);
    if (sound && (items.count == 0 || items.count > PANEL_MAX_LINES))
        sound = yaml_file_fail(file, node ? node : whole->node,
                               "a composite_series needs \"series\", with 1 to %d items",
                               PANEL_MAX_LINES);
    for (size_t i = 0; sound && i < items.count; i++) {
        yaml_entries own = {0};
        struct line_fields fields = {items.items[i].value, &own, whole->own};
        sound =
            yaml_get_mapping(file, fields.node, "an item of series", KEYS(LINE_KEYS, "y_axis"),
                             &own) &&
            panel_line_read(file, &fields, yaml_find(&own, "column"), ARRAY_ADD(panel->measures));
        /* JUmPER accepts a side, and draws on the left all the same. */
        const yaml_node_t *axis = yaml_find(&own, "y_axis");
        sound = sound &&
                (!axis || yaml_get_choice(file, axis, "y_axis", KEYS("left", "right"), &(int){0}));
        free(own.items);
    }
    free(items.items);
    return sound;
}

static bool read_summary(struct yaml_file *file, const struct line_fields *fields,
                         const yaml_node_t *columns, struct panel *panel)
{
    static const struct {
        const char *label;
        enum across across;
    } lines[] = {{"Min", ACROSS_LEAST}, {"Average", ACROSS_MEAN}, {"Max", ACROSS_MOST}};
    yaml_entries items = {0};
    bool sound = yaml_get_list(file, columns, "columns", &items) &&
                 (!columns || items.count == COUNT_OF(lines) ||
                  yaml_file_fail(file, columns, "columns must name three: min, average and max"));
    for (size_t i = 0; sound && i < COUNT_OF(lines); i++) {
        struct measure *measure = ARRAY_ADD(panel->measures);
        sound = panel_line_read(file, fields, items.count ? items.items[i].value : NULL, measure);
        free(measure->label);
        measure->label = alloc_string(lines[i].label);
        measure->across = lines[i].across;
    }
    free(items.items);
    return sound;
}

/* As in JUmPER, a panel of columns passes over the keys with which other types name theirs. */
static bool read_lines(struct yaml_file *file, const struct line_fields *fields,
                       struct panel *panel)
{
    const struct {
        const char *column_key;
        const char *const *refused, *const *refused_with_metrics;
    } forms[] =
        {
            [PANEL_SINGLE] = {"column", KEYS(NULL), KEYS("series", "by")},
            [PANEL_SUMMARY] = {"columns", KEYS("color", "width"),
                               KEYS("series", "across", "minus", "over")},
            [PANEL_MULTI] = {"prefix", KEYS("color"), KEYS("series")},
            [PANEL_COMPOSITE] = {"series", KEYS(NULL), KEYS(NULL)},
            [PANEL_SCORE] = {"column", KEYS("series", "by", "stack", "ylim", "column"), KEYS(NULL)},
            [PANEL_FLAME] = {"column", KEYS("series", "stack", "ylim", LINE_KEYS), KEYS(NULL)},
        },
      *form = &forms[panel->type];
    const char *type = type_names[panel->type];
    const yaml_node_t *column = yaml_find(fields->own, form->column_key);
    if (!panel_keys_refuse(file, fields->own, type, form->refused))
        return false;
    if (panel->type == PANEL_FLAME)
        return true;
    if (panel->type == PANEL_COMPOSITE)
        return read_composite(file, fields, panel);
    if (!column && !yaml_find(fields->own, "metric") && panel->type != PANEL_SCORE)
        return yaml_file_fail(file, fields->node, "%.80s is a %s, so it needs \"metric\" or \"%s\"",
                              panel->key, type, form->column_key);
    if (!column && !panel_keys_refuse(file, fields->own, type, form->refused_with_metrics))
        return false;
    if (panel->type == PANEL_SUMMARY)
        return read_summary(file, fields, column, panel);
    return panel_line_read(file, fields, column, ARRAY_ADD(panel->measures)) &&
           (panel->type != PANEL_MULTI || column || panel->measures.items->by.count ||
            yaml_file_fail(file, fields->node, "%.80s is a multi_series, so it needs \"by\"",
                           panel->key));
}

/* A line with no other name gets that of its panel, or in company that of what it draws. */
static void name_lines(struct panel *panel)
{
    bool is_alone = panel->measures.count == 1;
    EACH (measure, panel->measures) {
        if (*measure->label || (measure->by.count && is_alone))
            continue;
        const char *name = measure->column
                               ? (panel->type == PANEL_COMPOSITE ? measure->column : panel->key)
                               : (is_alone ? panel->title : measure->terms.items->metric);
        free(measure->label);
        measure->label = alloc_string(name);
    }
}

static bool read_ylim(struct yaml_file *file, const yaml_node_t *node, struct panel *panel)
{
    yaml_entries ends = {0};
    double *values[] = {&panel->y_min, &panel->y_max};
    bool sound = yaml_get_list(file, node, "ylim", &ends);
    if (sound && !yaml_is_null(node) && ends.count != COUNT_OF(values))
        sound = yaml_file_fail(file, node, "ylim must be null or [min, max]");
    for (size_t i = 0; sound && i < ends.count && i < COUNT_OF(values); i++)
        sound = yaml_is_null(ends.items[i].value) ||
                yaml_get_number(file, ends.items[i].value, "an end of ylim", values[i]);
    if (sound && panel->y_min >= panel->y_max)
        sound = yaml_file_fail(file, node, "ylim's min must be below its max");
    if (sound && (fabs(panel->y_min) > MAX_YLIM || fabs(panel->y_max) > MAX_YLIM))
        sound = yaml_file_fail(file, node, "ylim must lie between %g and %g", -MAX_YLIM, MAX_YLIM);
    free(ends.items);
    return sound;
}

static bool read_fields(struct yaml_file *file, const struct line_fields *fields,
                        struct panel *panel)
{
    const yaml_entries *own = fields->own;
    const yaml_node_t *type = yaml_find(own, "type"), *stack = yaml_find(own, "stack");
    int position;
    if (!type)
        return yaml_file_fail(file, fields->node, "%.80s needs a type", panel->key);
    if (!yaml_get_choice(file, type, "type", type_names, &position))
        return false;
    panel->type = (enum panel_type)position;
    if (panel->type == PANEL_SCORE) {
        panel->y_min = 0;
        panel->y_max = 100;
    }
    return panel_text_read(file, own, "title", panel->key, &panel->title) &&
           panel_text_read(file, own, "unit", "", &panel->unit) &&
           panel_text_read(file, own, "description", "", &panel->description) &&
           (!stack || yaml_get_boolean(file, stack, "stack", &panel->stacks_lines)) &&
           read_ylim(file, yaml_find(own, "ylim"), panel) && read_lines(file, fields, panel);
}

bool panel_read(struct yaml_file *file, const char *subset, const struct yaml_entry *entry,
                struct panel *panel)
{
    const char *const *keys = KEYS("type", "title", "unit", "description", "ylim", "stack",
                                   "series", "columns", "prefix", LINE_KEYS);
    *panel = new_panel(subset, entry->key);
    if (file->is_on_disk)
        panel->origin = alloc_format("%s:%zu", file->name, entry->key_node->start_mark.line + 1);
    yaml_entries own = {0};
    bool sound = yaml_get_mapping(file, entry->value, entry->key, keys, &own) &&
                 read_fields(file, &(struct line_fields){entry->key_node, &own, NULL}, panel);
    if (sound) {
        name_lines(panel);
        convert_disk_traffic(panel);
    }
    free(own.items);
    return sound;
}

static bool selects_only_jobs(const struct selection *selection)
{
    EACH (filter, selection->where)
        if (strcmp(filter->label, "level") == 0 &&
            string_list_has(&filter->values, "system") == filter->excludes)
            return true;
    return strncmp(selection->metric, "job_", strlen("job_")) == 0;
}

bool panel_is_of_job(const struct panel *panel)
{
    EACH (measure, panel->measures)
        EACH (term, measure->terms)
            if (!selects_only_jobs(term))
                return false;
    return panel->measures.count > 0;
}

void panel_free(struct panel *panel)
{
    char *strings[] = {panel->key,   panel->title,   panel->description, panel->subset,
                       panel->group, panel->section, panel->unit,        panel->origin};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(strings[i]);
    EACH (measure, panel->measures)
        measure_free(measure);
    free(panel->measures.items);
}
