/* A panel, as plots.yaml or panels.yaml defines it. docs/panels.md describes both files. */
#pragma once

#include "config/measure.h"
#include "config/yaml_access.h"

#define PANEL_MAX_LINES 16

enum panel_type {
    PANEL_SINGLE,
    PANEL_SUMMARY, /* three measures: the least, the mean and the most */
    PANEL_MULTI,   /* a measure's column is the prefix of a group of devices */
    PANEL_COMPOSITE,
    PANEL_SCORE, /* one number for the whole range, from 0 to 100 */
    PANEL_FLAME, /* it has no measures */
};

/* It owns its strings. */
struct panel {
    char *key, *title, *description;
    char *subset;
    char *group,
        *section; /* the parts of a subset such as "System / Memory"; the second may be "" */
    char *unit;   /* of the values, after `scale`. With "", columns give their own */
    char *origin; /* a user's file and line; NULL if built in */
    enum panel_type type;
    bool is_borrowed; /* it is from the file that its library does not merge over the built-ins */
    bool stacks_lines;
    double y_min, y_max; /* NaN to follow the data */
    ARRAY(struct measure) measures;
};

static inline bool panel_has_lines(const struct panel *panel)
{
    return panel->type != PANEL_SCORE && panel->type != PANEL_FLAME;
}

/* The caller frees the panel, also after a mistake. */
struct panel panel_read(const char *subset, struct yaml_value entry);
/* A plain panel of one column, or of a group of them. */
struct panel panel_of_column(const char *subset, const char *key, const char *title,
                             enum panel_type type, const char *column);
/* Gives metrics to each measure that names a column, and the panel their unit if it has none. */
void panel_columns_to_metrics(struct panel *panel);
/* Whether it draws nothing but a job's own series. */
bool panel_is_of_job(const struct panel *panel);
void panel_free(struct panel *panel);
