/* Reads what one line of a panel draws. */
#pragma once

#include "config/measure.h"
#include "config/yaml_access.h"

#define LINE_MAX_TEXT 128 /* bytes of a metric's name or a label's value */

#define LINE_METRIC_KEYS                                                                           \
    "metric", "minus", "over", "where", "by", "across", "scale", "offset", "keep_stacked"
#define LINE_KEYS "label", "color", "width", "column", LINE_METRIC_KEYS

/* The line draws `column`, or else, if that is absent, metrics. Its `own` keys win over those of
 * its `panel`, but both their `where` hold. `panel` is NULL where the panel itself is the line. The
 * caller frees the measure. */
struct measure panel_line_read(const struct yaml_values *own, const struct yaml_values *panel,
                               struct yaml_value column);
/* A new string, in which each run of blanks is one space. */
char *panel_text_read(struct yaml_value value, const char *fallback);
/* Fails if `fields` has one of `keys`. `what` is such as "score". */
void panel_keys_refuse(const struct yaml_values *fields, const char *what, const char *const *keys);
