/* The columns of users' own collectors, which are the same at every level. */
#include <stdio.h>
#include <string.h>

#include "base/intern.h"
#include "query/view_build.h"

/* The series of one column, or of one group of devices. */
typedef ARRAY(size_t) family;

static bool is_taken(const struct view *view, const char *name, bool is_prefix)
{
    char mean[COLUMN_NAME_SIZE + 8];
    snprintf(mean, sizeof mean, "%s%s", name, is_prefix ? "avg" : "");
    return view_find(view, mean) || text_list_has(text_of(COLUMN_RESERVED_NAMES), ' ', mean);
}

static void add_family(struct view *view, const struct snapshot *snapshot, const family *ids)
{
    const struct series *first = &snapshot->series.items[ids->items[0]];
    bool is_group = series_label(first, "device"), is_rate = first->kind == METRIC_COUNTER;
    char name[COLUMN_NAME_SIZE - 8], unit[sizeof view->columns.items->column.unit];
    snprintf(name, sizeof name, "%s", series_label(first, "column"));
    if (is_taken(view, name, is_group))
        snprintf(name, sizeof name, "%.31s_%s", series_label(first, "collector"),
                 series_label(first, "column"));
    if (is_taken(view, name, is_group))
        snprintf(name, sizeof name, "series%zu_%.64s", ids->items[0],
                 series_label(first, "column"));
    snprintf(unit, sizeof unit, "%.28s%s", is_rate && !*first->unit ? "per second" : first->unit,
             is_rate && *first->unit ? "/s" : "");
    text_make_printable(unit);
    text_make_printable(name);

    size_t start = is_group ? view_add_aggregates(view, name, unit) : view->columns.count;
    for (size_t i = 0; i < (is_group ? ids->count : 1); i++) {
        struct formula *formula = is_group ? view_add_device(view, start, name, is_rate, "", NULL)
                                           : view_add_column(view, name, "", unit, is_rate);
        view_add_term(formula, ids->items[i], 1, 0);
        const char *device = series_label(&snapshot->series.items[ids->items[i]], "device");
        text_copy(text_of(device ? device : ""), formula->column.device,
                  sizeof formula->column.device);
        text_make_printable(formula->column.device);
    }
    for (size_t i = start; i < view->columns.count; i++)
        view->columns.items[i].column.origin = !is_group    ? COLUMN_CUSTOM
                                               : i == start ? COLUMN_CUSTOM_MEAN
                                                            : COLUMN_CUSTOM_PART;
}

void view_define_custom(struct view *view, const struct snapshot *snapshot)
{
    struct intern keys = {0};
    ARRAY(family) families = {0};
    for (size_t id = 0; id < snapshot->series.count; id++) {
        const struct series *series = &snapshot->series.items[id];
        if (!series->name || strstr(series->name, METRIC_CUSTOM_PREFIX) != series->name ||
            !series_label(series, "collector") || !series_label(series, "column"))
            continue;
        char *key = alloc_format("%s\n%s\n%d%d", series_label(series, "collector"),
                                 series_label(series, "column"), series->kind,
                                 !series_label(series, "device"));
        uint32_t place = intern_add(&keys, key, strlen(key));
        families.count = intern_count(&keys);
        ARRAY_RESERVE(families, families.count);
        *ARRAY_ADD(families.items[place]) = id;
        free(key);
    }
    EACH (ids, families) {
        add_family(view, snapshot, ids);
        free(ids->items);
    }
    free(families.items);
    intern_free(&keys);
}
