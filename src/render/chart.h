/* A panel with its data: what gnuplot, the terminal and the browser draw. */
#pragma once

#include "base/humanize.h"
#include "config/library.h"
#include "query/trace.h"

enum line_dash {
    DASH_SOLID,
    DASH_DASHED,
    DASH_DOTTED,
};

struct chart_line {
    const struct measure *measure;
    const string_list *keys; /* from a store, the values of the measure's `by`; else NULL */
    size_t column;           /* of the trace */
    char *label;
    const char *color; /* "#rrggbb"; NULL leaves it to the browser */
    double width;
    enum line_dash dash;
    double least, most, last; /* in the column's unit */
    bool has_spread;          /* some row's samples differ */
};

/* It owns its title and its labels. The panel and the trace must outlive it. */
struct chart {
    const struct panel *panel;
    const struct trace *trace;
    char *title;
    const char *unit;
    double factor; /* from the columns' unit to `unit` */
    ARRAY(struct chart_line) lines;
    size_t lines_left_out;
    bool heat_map;
    double y_min, y_max; /* NaN leaves it to the browser */
    double limit;        /* NaN for none; it can lie above y_max */
    struct phrase limit_label;
};

/* One without lines. `title_prefix` may be "". */
void chart_init(struct chart *chart, const struct panel *panel, const struct trace *trace,
                const char *title_prefix);
/* The result lasts until the next line is added. NULL, and no line, if the column has no value. */
struct chart_line *chart_add_line(struct chart *chart, const struct measure *measure, size_t column,
                                  const char *label);
/* The same from a recording's trace, with a line for each of the panel's columns that has data, and
 * with every colour and both ends of the scale chosen. */
void chart_of_recording(struct chart *chart, const struct panel *panel, const struct trace *trace,
                        const char *title_prefix);
/* Gives each of users' columns, or groups of them, a panel in the subset "custom". */
void chart_add_custom_panels(struct library *library, const struct trace *trace);
void chart_free(struct chart *chart);
