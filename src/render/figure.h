/* Panels on one time axis, under one heading: what becomes one picture. */
#pragma once

#include "base/buffer.h"
#include "render/chart.h"

#define FIGURE_MAX_PANELS 64

enum figure_format {
    FIGURE_PNG,
    FIGURE_PDF,
    FIGURE_SVG,
};

/* Zero is a valid empty figure. */
struct figure {
    struct buffer title, subtitle;
    ARRAY(struct chart) charts;
    enum figure_format format;
    bool points; /* in place of lines */
};

/* From a file name's ending. */
bool figure_format_of(const char *path, enum figure_format *out);
const char *figure_extension(enum figure_format format);
/* Unless `keep_empty`, leaves out a panel that has no data. Returns whether it has any. */
bool figure_add_panel(struct figure *figure, const struct panel *panel, const struct trace *trace,
                      const char *title_prefix, bool keep_empty);
void figure_free(struct figure *figure);
