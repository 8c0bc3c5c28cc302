/* The columns of hardware counters, and of the node's optional collectors. */
#include <string.h>

#include "metric/derived.h"
#include "query/view_build.h"

static void add_member(struct view *view, const struct snapshot *snapshot,
                       const struct member_column *column)
{
    struct formula *formula = NULL;
    for (size_t id = 0; id < snapshot->series.count; id++) {
        const struct series *series = &snapshot->series.items[id];
        if (!series->name || strcmp(series->name, column->series) != 0)
            continue;
        if (!formula)
            formula =
                view_add_column(view, column->name, "", column->unit,
                                series->kind == METRIC_COUNTER ? FORMULA_RATE : FORMULA_VALUE);
        *ARRAY_ADD(formula->terms) = (struct term){.source = id, .weight = column->weight};
    }
}

static void add_over_series(struct view *view, const struct snapshot *snapshot,
                            const struct plain_column *plain, enum formula_kind kind)
{
    struct formula *formula = view_add_one(view, snapshot, plain, NULL);
    formula->kind = kind;
    formula->is_over_series = true;
    view_drop_if_empty(view);
}

void view_define_node_details(struct view *view, const struct snapshot *snapshot)
{
    view_add_plain(view, snapshot, node_detail_columns, NULL);
    for (const struct member_column *member = member_columns; member->name; member++)
        add_member(view, snapshot, member);
    add_over_series(view, snapshot, clock_columns, FORMULA_MEAN);
    add_over_series(view, snapshot, temperature_columns, FORMULA_MOST);
}

void view_define_counters(struct view *view, const struct snapshot *snapshot)
{
    const char *const *labels = LABELS("level", view->level);
    for (const struct derived *figure = derived_figures; figure < derived_figures + DERIVED_COUNT;
         figure++) {
        bool is_ratio = figure->divisors[0] != METRIC_COUNT;
        struct formula *formula = view_add_column(view, figure->column, "", figure->column_unit,
                                                  is_ratio ? FORMULA_RATIO : FORMULA_RATE);
        view_add_terms(formula, snapshot, figure->numerator, labels, figure->column_weight);
        for (size_t i = 0; formula->terms.count && i < COUNT_OF(figure->divisors) &&
                           figure->divisors[i] != METRIC_COUNT;
             i++)
            EACH_SERIES (id, snapshot, figure->divisors[i], labels)
                *ARRAY_ADD(formula->terms) = (struct term){.source = id, .divides = true};
        view_drop_if_empty(view);
    }
}
