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

/* A line's keys, and those that it inherits. */
struct fields {
    const struct yaml_values *own, *panel;
};

char *panel_text_read(struct yaml_value value, const char *fallback)
{
    const char *text = yaml_string(value, fallback);
    char *out = alloc_string(text), *end = out;
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            *end++ = *text;
        else if (end > out && text[1] && !isspace((unsigned char)text[1]))
            *end++ = ' ';
    *end = '\0';
    return text_make_printable(out);
}

void panel_keys_refuse(const struct yaml_values *fields, const char *what, const char *const *keys)
{
    EACH (field, *fields)
        if (text_is_among(text_of(field->name), keys))
            yaml_fail(*field, "a %s takes no \"%s\"", what, field->name);
}

static struct yaml_value find(struct fields fields, const char *key)
{
    return yaml_field(fields.panel && !yaml_has(fields.own, key) ? fields.panel : fields.own, key);
}

static struct yaml_values read_items(struct yaml_value value, const char *item_name, size_t most)
{
    struct yaml_values items = yaml_one_or_list(value, item_name);
    if (items.count > most)
        yaml_fail(value, "%.80s has over %zu items", value.name, most);
    return items;
}

static char *checked_name(struct yaml_value value, const char *name, bool is_metric)
{
    size_t length = strspn(name, is_metric ? NAME_START DIGITS ":" : NAME_START DIGITS);
    if (length > LINE_MAX_TEXT)
        yaml_fail(value, "a name is over %d bytes long", LINE_MAX_TEXT);
    if (name[length] || strchr(DIGITS, *name))
        yaml_fail(value, "\"%.80s\" is no %s's name, which has letters, digits and _%s", name,
                  is_metric ? "metric" : "label", is_metric ? "; choose labels with `where`" : "");
    return alloc_string(name);
}

/* Metrics that the catalogue lacks may well come from an exporter. */
static void check_kind(struct yaml_value value, const char *name)
{
    size_t length = strlen(name), suffix = strlen(RATE);
    bool is_rate = length > suffix && strcmp(name + length - suffix, RATE) == 0;
    char *stem = alloc_format("%.*s", (int)(length - (is_rate ? suffix : 0)), name);
    if (!metric_describe(stem, is_rate ? METRIC_COUNTER : METRIC_GAUGE) &&
        metric_find(stem) != METRIC_COUNT)
        yaml_fail(value, "%.80s is a %s; write %.80s%s", stem, is_rate ? "gauge" : "counter", stem,
                  is_rate ? "" : RATE);
    free(stem);
}

static struct label_filter read_filter(struct yaml_value given)
{
    struct label_filter filter = {.label = checked_name(given, given.name, false),
                                  .excludes = yaml_is(given, YAML_MAPPING_NODE)};
    if (filter.excludes) {
        struct yaml_values negation = yaml_mapping(given, YAML_WORDS("not"));
        given.node = yaml_field(&negation, "not").node;
    }
    struct yaml_values values = read_items(given, given.name, MAX_VALUES);
    if (!values.count)
        yaml_fail(given, "%.80s needs a value; \"\" matches series without it", given.name);
    EACH (value, values) {
        *ARRAY_ADD(filter.values) = alloc_string(yaml_string(*value, ""));
        if (strlen(yaml_string(*value, "")) > LINE_MAX_TEXT)
            yaml_fail(*value, "a value is over %d bytes long", LINE_MAX_TEXT);
    }
    return filter;
}

static void add_filters(const struct yaml_values *fields, struct selection *selection)
{
    struct yaml_values labels = yaml_mapping(yaml_field(fields, "where"), NULL);
    if (labels.count > MAX_ITEMS)
        yaml_fail(labels.whole, "where has over %d labels", MAX_ITEMS);
    EACH (label, labels)
        *ARRAY_ADD(selection->where) = read_filter(*label);
}

static double read_factor(struct yaml_value value, double fallback)
{
    double factor = yaml_number(value, fallback);
    if (fabs(factor) > MAX_FACTOR)
        yaml_fail(value, "%s must lie between %g and %g", value.name, -MAX_FACTOR, MAX_FACTOR);
    return factor;
}

static void add_selections(struct fields fields, const char *key, double sign, selection_list *out)
{
    struct yaml_values items = read_items(find(fields, key), "a metric", MAX_ITEMS);
    EACH (item, items) {
        bool is_long = yaml_is(*item, YAML_MAPPING_NODE);
        struct yaml_values own = yaml_members(*item, YAML_WORDS("name", "where", "weight"));
        struct yaml_value name = is_long ? yaml_field(&own, "name") : *item;
        if (!name.node)
            yaml_fail(name, "a metric needs a name");
        struct selection *selection = ARRAY_ADD(*out);
        selection->metric = checked_name(name, yaml_string(name, ""), true);
        check_kind(name, selection->metric);
        selection->weight = sign * read_factor(yaml_field(&own, "weight"), 1);
        if (fields.panel)
            add_filters(fields.panel, selection);
        add_filters(fields.own, selection);
        add_filters(&own, selection);
    }
}

static void read_metrics(struct fields fields, struct measure *measure)
{
    add_selections(fields, "metric", 1, &measure->terms);
    if (!measure->terms.count)
        yaml_fail(fields.own->whole, fields.panel ? "a series needs \"metric\" or \"column\""
                                                  : "a panel of this type needs \"metric\"");
    measure->across = (enum across)yaml_choice(find(fields, "across"), across_names, ACROSS_SUM);
    if (measure->across != ACROSS_SUM && !yaml_is_null(find(fields, "minus")))
        yaml_fail(find(fields, "minus"), "minus works only with across: sum");
    add_selections(fields, "minus", -1, &measure->terms);
    add_selections(fields, "over", 1, &measure->divisors);
    struct yaml_values labels = read_items(find(fields, "by"), "an item of by", MAX_BY);
    EACH (label, labels) {
        char *name = checked_name(*label, yaml_string(*label, ""), false);
        if (string_list_has(&measure->by, name))
            yaml_fail(*label, "\"%.80s\" is given twice", name);
        *ARRAY_ADD(measure->by) = name;
    }
    measure->scale = read_factor(find(fields, "scale"), 1);
    measure->offset = read_factor(find(fields, "offset"), 0);
    measure->keeps_stacked = yaml_boolean(find(fields, "keep_stacked"), false);
}

static char *read_color(struct yaml_value value)
{
    const char *color = yaml_string(value, NULL);
    uint32_t rgb = 0;
    if (color && !color_parse(color, &rgb))
        yaml_fail(value, "unknown color \"%.80s\"; use a CSS name such as %s, or \"#rrggbb\"",
                  color, color_nearest(color));
    return color ? alloc_format("#%06x", rgb) : NULL;
}

struct measure panel_line_read(const struct yaml_values *own, const struct yaml_values *panel,
                               struct yaml_value column)
{
    struct fields fields = {own, panel};
    struct measure measure = {.label = panel_text_read(yaml_field(own, "label"), ""), .scale = 1};
    measure.color = read_color(find(fields, "color"));
    measure.width = yaml_number(find(fields, "width"), MEASURE_DEFAULT_WIDTH);
    if (measure.width <= 0 || measure.width > MAX_WIDTH)
        yaml_fail(find(fields, "width"), "width must be above 0 and at most %d", MAX_WIDTH);
    if (column.node) {
        panel_keys_refuse(own, "line that draws a column", YAML_WORDS(LINE_METRIC_KEYS));
        measure.column = alloc_string(yaml_string(column, ""));
    } else {
        read_metrics(fields, &measure);
    }
    return measure;
}
