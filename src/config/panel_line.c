#include "config/panel_line.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "config/color.h"
#include "metric/catalogue.h"

#define RATE ":rate"
#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"
#define MAX_FACTOR 1e18
#define MAX_WIDTH 20
#define MAX_ITEMS 16 /* metrics under one key, and labels of a `where` */
#define MAX_VALUES 64
#define MAX_BY 4

static const char *const across_names[] = {[ACROSS_SUM] = "sum",
                                           [ACROSS_MEAN] = "mean",
                                           [ACROSS_LEAST] = "min",
                                           [ACROSS_MOST] = "max",
                                           NULL};

bool panel_text_read(struct yaml_file *file, const yaml_entries *fields, const char *key,
                     const char *fallback, char **out)
{
    const char *text = fallback;
    if (yaml_find(fields, key) && !yaml_get_string(file, yaml_find(fields, key), key, &text))
        return false;
    char *end = *out = alloc_string(text);
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            *end++ = *text;
        else if (end > *out && text[1] && !isspace((unsigned char)text[1]))
            *end++ = ' ';
    *end = '\0';
    text_make_printable(*out);
    return true;
}

bool panel_keys_refuse(struct yaml_file *file, const yaml_entries *fields, const char *what,
                       const char *const *keys)
{
    for (; *keys; keys++)
        if (yaml_find(fields, *keys))
            return yaml_file_fail(file, yaml_find(fields, *keys), "a %s takes no \"%s\"", what,
                                  *keys);
    return true;
}

static const yaml_node_t *find(const struct line_fields *fields, const char *key)
{
    const yaml_node_t *own = yaml_find(fields->own, key);
    return own || !fields->panel ? own : yaml_find(fields->panel, key);
}

/* A list, or its only item. */
static bool get_items(struct yaml_file *file, const yaml_node_t *node, const char *what,
                      size_t most, yaml_entries *out)
{
    if (node && node->type != YAML_SEQUENCE_NODE && !yaml_is_null(node))
        *ARRAY_ADD(*out) = (struct yaml_entry){.value = node};
    else if (!yaml_get_list(file, node, what, out))
        return false;
    return out->count <= most || yaml_file_fail(file, node, "%.80s has over %zu items", what, most);
}

static bool check_name(struct yaml_file *file, const yaml_node_t *node, const char *name,
                       bool is_metric)
{
    size_t length = strspn(name, is_metric ? NAME_START DIGITS ":" : NAME_START DIGITS);
    if (length > LINE_MAX_TEXT)
        return yaml_file_fail(file, node, "a name is over %d bytes long", LINE_MAX_TEXT);
    return (!name[length] && !strchr(DIGITS, *name)) ||
           yaml_file_fail(
               file, node, "\"%.80s\" is no %s's name, which has letters, digits and _%s", name,
               is_metric ? "metric" : "label", is_metric ? "; choose labels with `where`" : "");
}

/* Metrics that the catalogue lacks may well come from an exporter. */
static bool check_kind(struct yaml_file *file, const yaml_node_t *node, const char *name)
{
    size_t length = strlen(name), suffix = strlen(RATE);
    bool is_rate = length > suffix && strcmp(name + length - suffix, RATE) == 0;
    char *stem = alloc_format("%.*s", (int)(length - (is_rate ? suffix : 0)), name);
    bool fits = metric_describe(stem, is_rate ? METRIC_COUNTER : METRIC_GAUGE);
    enum metric_id known = metric_find(stem);
    if (!fits && known != METRIC_COUNT)
        yaml_file_fail(file, node, "%.80s is a %s; write %.80s%s", stem,
                       is_rate ? "gauge" : "counter", stem, is_rate ? "" : RATE);
    free(stem);
    return fits || known == METRIC_COUNT;
}

static bool parse_filter(struct yaml_file *file, const struct yaml_entry *entry,
                         struct label_filter *filter)
{
    const yaml_node_t *wanted = entry->value;
    yaml_entries negation = {0}, values = {0};
    *filter = (struct label_filter){.label = alloc_string(entry->key),
                                    .excludes = wanted->type == YAML_MAPPING_NODE};
    bool sound = check_name(file, entry->key_node, entry->key, false);
    if (sound && filter->excludes) {
        sound = yaml_get_mapping(file, wanted, entry->key, (const char *const[]){"not", NULL},
                                 &negation);
        wanted = yaml_find(&negation, "not");
    }
    sound = sound && get_items(file, wanted, entry->key, MAX_VALUES, &values) &&
            (values.count ||
             yaml_file_fail(file, entry->key_node,
                            "%.80s needs a value; \"\" matches series without it", entry->key));
    for (size_t i = 0; sound && i < values.count; i++) {
        const char *value;
        sound = yaml_get_string(file, values.items[i].value, entry->key, &value) &&
                (strlen(value) <= LINE_MAX_TEXT ||
                 yaml_file_fail(file, wanted, "a value is over %d bytes long", LINE_MAX_TEXT));
        if (sound)
            *ARRAY_ADD(filter->values) = alloc_string(value);
    }
    free(negation.items);
    free(values.items);
    return sound;
}

static bool add_filters(struct yaml_file *file, const yaml_entries *fields,
                        struct selection *selection)
{
    const yaml_node_t *node = fields ? yaml_find(fields, "where") : NULL;
    yaml_entries labels = {0};
    bool sound = yaml_get_mapping(file, node, "where", NULL, &labels) &&
                 (labels.count <= MAX_ITEMS ||
                  yaml_file_fail(file, node, "where has over %d labels", MAX_ITEMS));
    for (size_t i = 0; sound && i < labels.count; i++)
        sound = parse_filter(file, &labels.items[i], ARRAY_ADD(selection->where));
    free(labels.items);
    return sound;
}

static bool parse_factor(struct yaml_file *file, const yaml_node_t *node, const char *what,
                         double *out)
{
    return !node ||
           (yaml_get_number(file, node, what, out) &&
            (fabs(*out) <= MAX_FACTOR || yaml_file_fail(file, node, "%s must lie between %g and %g",
                                                        what, -MAX_FACTOR, MAX_FACTOR)));
}

static bool parse_selection(struct yaml_file *file, const yaml_node_t *node,
                            const struct line_fields *fields, struct selection *selection)
{
    static const char *const keys[] = {"name", "where", "weight", NULL};
    yaml_entries own = {0};
    const yaml_node_t *name_node = node;
    const char *name = "";
    bool sound = true;
    *selection = (struct selection){.weight = 1};
    if (node->type == YAML_MAPPING_NODE) {
        sound = yaml_get_mapping(file, node, "a metric", keys, &own);
        name_node = yaml_find(&own, "name");
    }
    sound = sound && (name_node || yaml_file_fail(file, node, "a metric needs a name")) &&
            yaml_get_string(file, name_node, "a metric", &name) &&
            check_name(file, name_node, name, true) && check_kind(file, name_node, name) &&
            parse_factor(file, yaml_find(&own, "weight"), "weight", &selection->weight) &&
            add_filters(file, fields->panel, selection) &&
            add_filters(file, fields->own, selection) && add_filters(file, &own, selection);
    if (sound)
        selection->metric = alloc_string(name);
    free(own.items);
    return sound;
}

static bool add_selections(struct yaml_file *file, const struct line_fields *fields,
                           const char *key, double sign, selection_list *out)
{
    yaml_entries items = {0};
    bool sound = get_items(file, find(fields, key), key, MAX_ITEMS, &items);
    for (size_t i = 0; sound && i < items.count; i++) {
        struct selection *selection = ARRAY_ADD(*out);
        sound = parse_selection(file, items.items[i].value, fields, selection);
        selection->weight *= sign;
    }
    free(items.items);
    return sound;
}

static bool parse_by(struct yaml_file *file, const yaml_node_t *node, string_list *by)
{
    yaml_entries items = {0};
    bool sound = get_items(file, node, "by", MAX_BY, &items);
    for (size_t i = 0; sound && i < items.count; i++) {
        const char *label;
        sound = yaml_get_string(file, items.items[i].value, "an item of by", &label) &&
                check_name(file, items.items[i].value, label, false);
        if (sound && string_list_has(by, label))
            sound = yaml_file_fail(file, node, "\"%.80s\" is given twice", label);
        if (sound)
            *ARRAY_ADD(*by) = alloc_string(label);
    }
    free(items.items);
    return sound;
}

static bool parse_color(struct yaml_file *file, const yaml_node_t *node, char **out)
{
    const char *color;
    uint32_t rgb;
    if (!node)
        return true;
    if (!yaml_get_string(file, node, "color", &color))
        return false;
    if (!color_parse(color, &rgb))
        return yaml_file_fail(file, node,
                              "unknown color \"%.80s\"; use a CSS name such as %s, or \"#rrggbb\"",
                              color, color_nearest(color));
    *out = alloc_format("#%06x", rgb);
    return true;
}

static bool parse_metrics(struct yaml_file *file, const struct line_fields *fields,
                          struct measure *measure)
{
    const yaml_node_t *across = find(fields, "across"), *stacked = find(fields, "keep_stacked");
    int position = ACROSS_SUM;
    if (!add_selections(file, fields, "metric", 1, &measure->terms))
        return false;
    if (!measure->terms.count)
        return yaml_file_fail(file, fields->node,
                              fields->panel ? "a series needs \"metric\" or \"column\""
                                            : "a panel of this type needs \"metric\"");
    if (across && !yaml_get_choice(file, across, "across", across_names, &position))
        return false;
    measure->across = (enum across)position;
    if (measure->across != ACROSS_SUM && !yaml_is_null(find(fields, "minus")))
        return yaml_file_fail(file, find(fields, "minus"), "minus works only with across: sum");
    return add_selections(file, fields, "minus", -1, &measure->terms) &&
           add_selections(file, fields, "over", 1, &measure->divisors) &&
           parse_by(file, find(fields, "by"), &measure->by) &&
           parse_factor(file, find(fields, "scale"), "scale", &measure->scale) &&
           parse_factor(file, find(fields, "offset"), "offset", &measure->offset) &&
           (!stacked || yaml_get_boolean(file, stacked, "keep_stacked", &measure->keeps_stacked));
}

bool panel_line_read(struct yaml_file *file, const struct line_fields *fields,
                     const yaml_node_t *column, struct measure *measure)
{
    static const char *const metric_keys[] = {LINE_METRIC_KEYS, NULL};
    const yaml_node_t *width = find(fields, "width");
    const char *name;
    *measure = (struct measure){.width = MEASURE_DEFAULT_WIDTH, .scale = 1};
    if (!panel_text_read(file, fields->own, "label", "", &measure->label) ||
        !parse_color(file, find(fields, "color"), &measure->color) ||
        (width && !yaml_get_number(file, width, "width", &measure->width)))
        return false;
    if (!(measure->width > 0 && measure->width <= MAX_WIDTH))
        return yaml_file_fail(file, width, "width must be above 0 and at most %d", MAX_WIDTH);
    if (!column)
        return parse_metrics(file, fields, measure);
    if (!panel_keys_refuse(file, fields->own, "line that draws a column", metric_keys) ||
        !yaml_get_string(file, column, "a column", &name))
        return false;
    measure->column = alloc_string(name);
    return true;
}
