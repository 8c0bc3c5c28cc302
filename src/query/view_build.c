#include "query/view_build.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct formula *view_add_column(struct view *view, const char *prefix, const char *suffix,
                                const char *unit, enum formula_kind kind)
{
    /* `unit` can be another column's, which is about to move. */
    struct column column = {.limit = NAN,
                            .spans_interval = kind == FORMULA_RATE || kind == FORMULA_SHARE ||
                                              kind == FORMULA_RATIO};
    snprintf(column.name, sizeof column.name, "%s%s", prefix, suffix);
    snprintf(column.unit, sizeof column.unit, "%s", unit);
    struct formula *formula = ARRAY_ADD(view->columns);
    *formula = (struct formula){.column = column, .kind = kind, .ceiling = INFINITY, .value = NAN};
    return formula;
}

void view_add_terms(struct formula *formula, const struct snapshot *snapshot, enum metric_id metric,
                    const char *const *labels, double weight)
{
    EACH_SERIES (id, snapshot, metric, labels)
        if (labels || !snapshot->series.items[id].stacked)
            *ARRAY_ADD(formula->terms) = (struct term){.source = id, .weight = weight};
}

void view_drop_if_empty(struct view *view)
{
    if (!view->columns.items[view->columns.count - 1].terms.count)
        view->columns.count--;
}

enum formula_kind view_kind_of(enum metric_id metric)
{
    return metric_catalogue[metric].kind == METRIC_COUNTER ? FORMULA_RATE : FORMULA_VALUE;
}

struct formula *view_add_one(struct view *view, const struct snapshot *snapshot,
                             const struct plain_column *plain, const char *const *labels)
{
    struct formula *formula =
        view_add_column(view, plain->name, "", plain->unit, view_kind_of(plain->metric));
    view_add_terms(formula, snapshot, plain->metric, labels, plain->weight);
    formula->column.is_peak = plain->metric == METRIC_JOB_MEMORY_CELL_PEAK;
    return formula;
}

void view_add_plain(struct view *view, const struct snapshot *snapshot,
                    const struct plain_column *columns, const char *const *labels)
{
    for (const struct plain_column *plain = columns; plain->name; plain++) {
        view_add_one(view, snapshot, plain, labels);
        view_drop_if_empty(view);
    }
}

void view_set_memory_limit(struct column *column, const json_t *level)
{
    const char *source = json_string_at(level, "memory_limit_source");
    column->limit = json_number_at(level, "memory_limit_bytes") * PER_GIB;
    column->limit_is_remote = source && strcmp(source, "node") == 0;
}

size_t view_add_aggregates(struct view *view, const char *prefix, const char *unit)
{
    size_t first = view->columns.count;
    view_add_column(view, prefix, "avg", unit, FORMULA_MEAN);
    view_add_column(view, prefix, "min", unit, FORMULA_LEAST);
    view_add_column(view, prefix, "max", unit, FORMULA_MOST);
    return first;
}

struct formula *view_add_device(struct view *view, size_t aggregates, const char *prefix,
                                enum formula_kind kind, const char *noun, const char *number)
{
    char position[24];
    snprintf(position, sizeof position, "%zu", view->columns.count - aggregates - VIEW_AGGREGATES);
    struct formula *formula =
        view_add_column(view, prefix, position, view->columns.items[aggregates].column.unit, kind);
    snprintf(formula->column.device, sizeof formula->column.device, "%s %s", noun,
             number ? number : position);
    for (size_t i = aggregates; i < aggregates + VIEW_AGGREGATES; i++) {
        *ARRAY_ADD(view->columns.items[i].terms) =
            (struct term){.source = view->columns.count - 1, .weight = 1};
        view->columns.items[i].column.spans_interval = formula->column.spans_interval;
    }
    return formula;
}
