#include "query/view.h"

#include <math.h>
#include <string.h>

static void clear_columns(struct view *view)
{
    for (size_t i = 0; i < view->columns.count; i++)
        free(view->columns.items[i].terms.items);
    view->columns.count = 0;
}

void view_init(struct view *view, const struct snapshot *snapshot, const char *level)
{
    *view = (struct view){.level = level, .revision = snapshot->revision};
    view_define_columns(view, snapshot);
}

static double value_of(const struct view *view, const struct snapshot *snapshot,
                       const struct formula *formula, size_t source)
{
    if (formula->is_over_columns)
        return view->columns.items[source].value;
    const struct series *series = &snapshot->series.items[source];
    return series->kind == METRIC_COUNTER ? view->steps.of.items[source].rate
                                          : series_value(series);
}

static double evaluate(const struct view *view, const struct snapshot *snapshot,
                       const struct formula *formula)
{
    double value = NAN, count = 0, divisor = 0;
    EACH (term, formula->terms) {
        double own = term->weight * value_of(view, snapshot, formula, term->source);
        if (isnan(own) && formula->needs_all_terms)
            return NAN;
        if (isnan(own))
            continue;
        if (term->divides) {
            divisor += own;
        } else {
            value = across_add(formula->across, value, own);
            count++;
        }
    }
    if (formula->is_quotient && divisor == 0)
        return formula->keeps_value && count > 0 ? formula->value : NAN;
    value /= (formula->across == ACROSS_MEAN ? count : 1) * (formula->is_quotient ? divisor : 1);
    const struct measure *measure = formula->column.measure;
    return measure                    ? value * measure->scale + measure->offset
           : value > formula->ceiling ? formula->ceiling
                                      : value;
}

void view_advance(struct view *view, const struct snapshot *snapshot)
{
    if (view->revision != snapshot->revision) {
        clear_columns(view);
        view_define_columns(view, snapshot);
        if (view->library)
            view_add_panels(view, snapshot, view->library);
        view->revision = snapshot->revision;
    }
    steps_advance(&view->steps, snapshot);
    view->time_s = (double)snapshot->time_us / 1e6;
    view->epoch_s = (double)snapshot->start_epoch_us / 1e6 + view->time_s;

    EACH (formula, view->columns)
        if (!formula->is_over_columns)
            formula->value = evaluate(view, snapshot, formula);
    EACH (formula, view->columns)
        if (formula->is_over_columns)
            formula->value = evaluate(view, snapshot, formula);
}

const struct formula *view_find(const struct view *view, const char *name)
{
    for (size_t i = 0; i < view->columns.count; i++)
        if (*view->columns.items[i].column.name == *name &&
            strcmp(view->columns.items[i].column.name, name) == 0)
            return &view->columns.items[i];
    return NULL;
}

void view_free(struct view *view)
{
    clear_columns(view);
    free(view->columns.items);
    steps_free(&view->steps);
}
