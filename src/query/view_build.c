#include "query/view_build.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct formula *view_add_column(struct view *view, const char *prefix, const char *suffix,
                                const char *unit, bool is_rate)
{
    /* `unit` can be another column's, which is about to move. */
    struct column column = {.limit = NAN, .spans_interval = is_rate};
    snprintf(column.name, sizeof column.name, "%s%s", prefix, suffix);
    snprintf(column.unit, sizeof column.unit, "%s", unit);
    struct formula *formula = ARRAY_ADD(view->columns);
    *formula = (struct formula){
        .column = column, .needs_all_terms = !is_rate, .ceiling = INFINITY, .value = NAN};
    return formula;
}

void view_add_term(struct formula *formula, size_t source, double weight, double divisor_weight)
{
    *ARRAY_ADD(formula->terms) =
        (struct term){.source = source, .weight = weight, .divisor_weight = divisor_weight};
}

void view_set_memory_limit(struct column *column, const json_t *level)
{
    const char *source = json_string_at(level, "memory_limit_source");
    column->limit = json_number_at(level, "memory_limit_bytes") * PER_GIB;
    column->limit_is_remote = source && strcmp(source, "node") == 0;
}

size_t view_add_aggregates(struct view *view, const char *prefix, const char *unit)
{
    static const char *const suffixes[VIEW_AGGREGATES] = {"avg", "min", "max"};
    for (size_t i = 0; i < VIEW_AGGREGATES; i++)
        view_add_column(view, prefix, suffixes[i], unit, false)->needs_all_terms = false;
    return view->columns.count - VIEW_AGGREGATES;
}

struct formula *view_add_device(struct view *view, size_t aggregates, const char *prefix,
                                bool is_rate, const char *noun, const char *number)
{
    char position[24];
    snprintf(position, sizeof position, "%zu", view->columns.items[aggregates].devices++);
    struct formula *formula = view_add_column(view, prefix, position,
                                              view->columns.items[aggregates].column.unit, is_rate);
    snprintf(formula->column.device, sizeof formula->column.device, "%s %s", noun,
             number ? number : position);
    for (size_t i = aggregates; i < aggregates + VIEW_AGGREGATES; i++)
        view->columns.items[i].column.spans_interval = is_rate;
    return formula;
}
