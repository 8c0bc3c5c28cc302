/* Reads what one line of a panel draws. The caller frees the measure, also on failure. */
#pragma once

#include "config/measure.h"
#include "config/yaml_file.h"

#define LINE_MAX_TEXT 128 /* bytes of a metric's name or a label's value */

#define LINE_METRIC_KEYS                                                                           \
    "metric", "minus", "over", "where", "by", "across", "scale", "offset", "keep_stacked"
#define LINE_KEYS "label", "color", "width", "column", LINE_METRIC_KEYS

/* A line's keys. Its own win over its panel's, but both their `where` hold. */
struct line_fields {
    const yaml_node_t *node;
    const yaml_entries *own;
    const yaml_entries *panel; /* NULL where the panel itself is the line */
};

/* The line draws `column`, or else, if that is NULL, the metrics that `fields` name. */
bool panel_line_read(struct yaml_file *file, const struct line_fields *fields,
                     const yaml_node_t *column, struct measure *measure);
/* Copies the text under `key`, or `fallback` if there is none, with runs of blanks as one space. */
bool panel_text_read(struct yaml_file *file, const yaml_entries *fields, const char *key,
                     const char *fallback, char **out);
/* Fails if `fields` has one of `keys`, which ends with NULL. `what` is such as "score". */
bool panel_keys_refuse(struct yaml_file *file, const yaml_entries *fields, const char *what,
                       const char *const *keys);
