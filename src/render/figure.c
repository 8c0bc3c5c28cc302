#include "render/figure.h"

#include <string.h>

static const char *const extensions[] = {
    [FIGURE_PNG] = "png", [FIGURE_PDF] = "pdf", [FIGURE_SVG] = "svg"};

bool figure_format_of(const char *path, enum figure_format *out)
{
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++) {
        if (strcasecmp(dot + 1, extensions[i]) == 0) {
            *out = (enum figure_format)i;
            return true;
        }
    }
    return false;
}

const char *figure_extension(enum figure_format format)
{
    return extensions[format];
}

bool figure_add_panel(struct figure *figure, const struct panel *panel, const struct trace *trace,
                      const char *title_prefix, bool keep_empty)
{
    struct chart chart;
    chart_of_recording(&chart, panel, trace, title_prefix);
    bool has_data = chart.lines.count > 0;
    if (has_data || keep_empty)
        *ARRAY_ADD(figure->charts) = chart;
    else
        chart_free(&chart);
    return has_data;
}

void figure_free(struct figure *figure)
{
    EACH (chart, figure->charts)
        chart_free(chart);
    free(figure->charts.items);
    buffer_free(&figure->title);
    buffer_free(&figure->subtitle);
}
