#include "cli/panels.h"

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
