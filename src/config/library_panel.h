/* Reading one panel of the library. The caller frees what was filled in, also on failure. */
#pragma once

#include "config/library.h"
#include "config/yaml_file.h"

#define MEASURE_KEYS                                                                               \
    "label", "color", "metric", "minus", "over", "where", "by", "across", "scale", "offset",       \
        "keep_stacked"

/* A measure's keys. Its own win over its panel's, but both their `where` hold. */
struct measure_fields {
    const yaml_node_t *node;
    const yaml_entries *own;
    const yaml_entries *panel; /* NULL where the panel itself is the measure */
};

bool library_parse_panel(struct yaml_file *file, const struct yaml_entry *entry,
                         struct library_panel *panel);
void library_free_panel(struct library_panel *panel);

bool library_parse_measure(struct yaml_file *file, const struct measure_fields *fields,
                           struct measure *measure);
void library_free_measure(struct measure *measure);

/* Copies the text of `node`, or `fallback` if that is NULL. Runs of blanks become one space. */
bool library_parse_text(struct yaml_file *file, const yaml_node_t *node, const char *what,
                        const char *fallback, char **out);
