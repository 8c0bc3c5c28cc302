/* The panels that plots.yaml defines, in named subsets. docs/plots.md describes the file. */
#pragma once

#include "config/directories.h"
#include "config/yaml_file.h"

#define PLOTS_MAX_PANELS 2000
#define PLOTS_MAX_LINES 16
#define PLOTS_DEFAULT_WIDTH 2.0
#define PLOTS_CUSTOM_SUBSET "custom"
#define PLOTS_MAX_CUSTOM_BY_DEFAULT 12
#define PLOTS_AUTOMATIC_COLOR UINT32_MAX

enum plot_type {
    PLOT_SINGLE,
    PLOT_SUMMARY,
    PLOT_MULTI,
    PLOT_COMPOSITE,
};

struct plot_line {
    char *column; /* a prefix, for PLOT_MULTI */
    char *label;
    uint32_t rgb;
    double width;
};

struct plot_spec {
    char *subset, *key, *title;
    char *origin; /* a user's file and line; NULL if built in */
    enum plot_type type;
    double y_min, y_max; /* NaN to fit the data */
    ARRAY(struct plot_line) lines;
};

/* Zero is a valid empty set. */
struct plots {
    ARRAY(struct plot_spec) specs;
    ARRAY(char *) default_subsets;
};

typedef ARRAY(const struct plot_spec *) plot_selection;

/* The built-in panels, with the site's, the user's and those of `chosen` (may be NULL) on top. */
bool plots_load(struct plots *plots, const char *chosen, struct error *why);
bool plots_merge_text(struct plots *plots, const char *name, const char *content,
                      struct error *why);
/* Adds a subset's panels, or one panel by its key, or "all". Subset names win. */
bool plots_select(const struct plots *plots, const char *name, plot_selection *out,
                  struct error *why);
/* The default subsets, then those of GPUs and of users' columns, which may well have no data. */
void plots_select_defaults(const struct plots *plots, plot_selection *out);
/* Adds a plain panel, unless the key is in use: a user's column then gets "custom_KEY".
 * It moves the specs, so select afterwards. */
void plots_add_for_column(struct plots *plots, const char *subset, const char *key,
                          enum plot_type type, const char *column);
void plots_free(struct plots *plots);

/* Reads one panel. The caller frees `spec`, also on failure. */
bool plot_spec_parse(struct yaml_file *file, const struct yaml_entry *entry,
                     struct plot_spec *spec);
/* It leaves an end that is null, or absent, as it is. */
bool plots_parse_ylim(struct yaml_file *file, const yaml_node_t *node, double *y_min,
                      double *y_max);
struct plot_line *plot_spec_add_line(struct plot_spec *spec, const char *column, const char *label);
void plot_spec_free(struct plot_spec *spec);
