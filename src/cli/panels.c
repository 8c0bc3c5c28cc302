#include "cli/panels.h"

#include "base/nearest.h"
#include "cli/cli.h"
#include "render/panel.h"

bool panels_choose(struct plots *plots, const char *metrics, const struct trace *trace,
                   plot_selection *out, struct error *why)
{
    string_list names = {0};
    struct text rest = text_of(metrics ? metrics : "");
    for (struct text name; text_split(&rest, ',', &name);) {
        while (text_skip_prefix(&name, " "))
            continue;
        while (name.length && name.start[name.length - 1] == ' ')
            name.length--;
        if (name.length)
            *ARRAY_ADD(names) = alloc_format("%.*s", (int)name.length, name.start);
    }
    panel_specify_custom(plots, trace);
    EACH (name, names)
        EACH (column, trace->columns)
            if (strcmp(*name, column->name) == 0)
                plots_add_for_column(plots, "columns", *name, PLOT_SINGLE, *name);

    bool are_known = true;
    out->count = 0;
    if (!metrics)
        plots_select_defaults(plots, out);
    EACH (name, names)
        are_known &= plots_select(plots, *name, out, why);
    string_list_free(&names);
    return are_known;
}

void panels_warn_of_columns(const struct plot_spec *spec, const struct trace *const *traces,
                            size_t count, bool is_wanted)
{
    for (size_t i = 0; spec->origin && spec->type != PLOT_MULTI && i < spec->lines.count; i++) {
        struct nearest nearest = {.typed = spec->lines.items[i].column};
        bool is_known = false;
        for (size_t k = 0; k < count; k++) {
            EACH (column, traces[k]->columns) {
                nearest_consider(&nearest, column->name);
                is_known |= strcmp(column->name, nearest.typed) == 0;
            }
        }
        if (!is_known && (is_wanted || nearest.best))
            cli_warn("%s: panel %s: %s has no column %s%s%s", spec->origin, spec->key,
                     is_wanted ? "this level" : "the recording", nearest.typed,
                     nearest.best ? "; the nearest is " : "", nearest.best ? nearest.best : "");
    }
}
