/* A panel of plots.yaml, resolved against data: what to draw, in which unit, on which scale. */
#pragma once

#include "base/humanize.h"
#include "config/plots.h"
#include "query/trace.h"

/* With more devices than this, lines cannot be told apart, and a heat map takes their place. */
#define PANEL_MAX_DEVICE_LINES 8

enum line_dash {
    DASH_SOLID,
    DASH_DASHED,
    DASH_DOTTED,
};

struct panel_line {
    size_t column;
    const char *label;
    uint32_t rgb;
    double width;
    enum line_dash dash;
};

/* It points into the spec and the trace, which must outlive it. */
struct panel {
    const struct trace *trace;
    char *title;
    const char *unit;
    double factor; /* from the columns' unit to `unit` */
    ARRAY(struct panel_line) lines;
    bool heat_map;
    double y_min, y_max;
    double limit; /* NaN for none; it can lie above y_max */
    struct phrase limit_label;
};

/* A panel none of whose columns has data gets no lines. `title_prefix` may be "". */
void panel_resolve(struct panel *panel, const struct plot_spec *spec, const struct trace *trace,
                   const char *title_prefix);
/* Gives each of users' columns, or groups of them, a panel in the subset "custom". */
void panel_specify_custom(struct plots *plots, const struct trace *trace);
void panel_free(struct panel *panel);
