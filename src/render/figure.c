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

bool figure_add_panel(struct figure *figure, const struct plot_spec *spec,
                      const struct trace *trace, const char *title_prefix, bool keep_empty)
{
    struct panel panel;
    panel_resolve(&panel, spec, trace, title_prefix);
    bool has_data = panel.lines.count > 0;
    if (has_data || keep_empty)
        *ARRAY_ADD(figure->panels) = panel;
    else
        panel_free(&panel);
    return has_data;
}

void figure_free(struct figure *figure)
{
    for (size_t i = 0; i < figure->panels.count; i++)
        panel_free(&figure->panels.items[i]);
    free(figure->panels.items);
    buffer_free(&figure->title);
    buffer_free(&figure->subtitle);
}
