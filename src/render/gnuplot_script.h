/* A figure as a gnuplot script that holds its own data. Needs gnuplot 5.2 or later. */
#pragma once

#include "base/output_file.h"
#include "render/figure.h"

/* A script with its preamble. */
extern const struct output_kind gnuplot_script_kind;

/* The script draws to standard output, unless something before it sets another. */
void gnuplot_script_write(struct buffer *out, const struct figure *figure);
/* Starts a script called `script_name`, so that it draws to `picture_name` in its own folder. */
void gnuplot_script_write_preamble(struct buffer *out, const char *script_name,
                                   const char *picture_name);
/* Any text as a gnuplot string, cut to a number of characters. */
void gnuplot_quote(struct buffer *out, const char *text, size_t max_characters);

/* Where a panel goes on its page, in pixels from the top left, and how time is scaled. */
struct gnuplot_place {
    double page_width, page_height;
    double left, top, width, height;
    double end_s, seconds_per_unit;
    const char *time_unit;
    bool points;
};

/* Data cannot be defined inside a multiplot, so it comes apart. `number` names it. */
void gnuplot_chart_write_data(struct buffer *out, const struct chart *chart, size_t number,
                              const struct gnuplot_place *place);
void gnuplot_chart_write(struct buffer *out, const struct chart *chart, size_t number,
                         const struct gnuplot_place *place);
/* `style` is appended as it is. */
void gnuplot_write_label(struct buffer *out, const struct gnuplot_place *place, const char *text,
                         double x, double y, size_t max_characters, const char *style);
