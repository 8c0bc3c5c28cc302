#include "cli/panels.h"

#include "base/nearest.h"
#include "cli/cli.h"
#include "render/chart.h"

struct library panels_load(enum library_kind kind, const char *config)
{
    struct library library;
    struct error why;
    if (!library_load(&library, kind, config, &why))
        cli_fail(&why);
    if (*library.warning.text)
        cli_warn("%s; its panels from there on are left out", library.warning.text);
    return library;
}

bool panels_choose(struct library *plots, const char *metrics, const struct trace *trace,
                   panel_selection *out, struct error *why)
{
    string_list names = {0};
    struct text rest = text_of(metrics ? metrics : "");
    for (struct text name; text_split(&rest, ',', &name);)
        *ARRAY_ADD(names) = text_trim(alloc_format("%.*s", (int)name.length, name.start));
    chart_add_custom_panels(plots, trace);
    EACH (name, names)
        EACH (column, trace->columns)
            if (strcmp(*name, column->name) == 0)
                library_add_for_column(plots, "columns", column->name, PANEL_SINGLE, column->name);

    bool are_known = true;
    out->count = 0;
    if (!metrics)
        library_select_defaults(plots, out);
    EACH (name, names)
        are_known &= !**name || library_select(plots, *name, out, why);
    string_list_free(&names);
    return are_known;
}

void panels_warn_of_columns(const struct panel *panel, const struct trace *const *traces,
                            size_t count, bool is_wanted)
{
    for (size_t i = 0; panel->origin && panel->type != PANEL_MULTI && i < panel->measures.count;
         i++) {
        struct nearest nearest = {.typed = panel->measures.items[i].column};
        if (!nearest.typed)
            continue;
        bool is_known = false;
        for (size_t k = 0; k < count; k++) {
            EACH (column, traces[k]->columns) {
                nearest_consider(&nearest, column->name);
                is_known |= strcmp(column->name, nearest.typed) == 0;
            }
        }
        if (!is_known && (is_wanted || nearest.best))
            cli_warn("%s: panel %s: %s has no column %s%s%s", panel->origin, panel->key,
                     is_wanted ? "this level" : "the recording", nearest.typed,
                     nearest.best ? "; the nearest is " : "", nearest.best ? nearest.best : "");
    }
}
