#include "query/view.h"

#include <math.h>
#include <string.h>

static void clear_columns(struct view *view)
{
    for (size_t i = 0; i < view->columns.count; i++)
        free(view->columns.items[i].terms.items);
    view->columns.count = 0;
}

void view_init_with(struct view *view, const struct snapshot *snapshot, const char *level,
                    view_definition *define)
{
    *view = (struct view){.level = level, .define = define, .revision = snapshot->revision};
    define(view, snapshot);
}

void view_init(struct view *view, const struct snapshot *snapshot, const char *level)
{
    view_init_with(view, snapshot, level, view_define_columns);
}

static double value_of(const struct formula *formula, const struct snapshot *snapshot)
{
    double sum = formula->terms.count ? 0 : NAN;
    for (size_t i = 0; i < formula->terms.count; i++) {
        struct term term = formula->terms.items[i];
        sum += term.weight * series_value(&snapshot->series.items[term.source]);
    }
    return sum;
}

/* A device that is new, gone or reset is left out of that one interval. */
static double rate_of(const struct formula *formula, const struct steps *steps)
{
    double weighted = 0, all = 0;
    bool known = false;
    EACH (term, formula->terms) {
        double rate = steps->of.items[term->source].rate;
        if (!isnan(rate)) {
            known = true;
            weighted += term->weight * rate;
            all += rate;
        }
    }
    if (!known || formula->kind == FORMULA_RATE)
        return known ? weighted : NAN;
    /* In under 10 ms the kernel's count of a core's time may not move. */
    return all > 0 ? weighted / all : formula->value;
}

static double ratio_of(const struct formula *formula, const struct steps *steps)
{
    double weighted = 0, divisor = 0;
    EACH (term, formula->terms) {
        weighted += term->weight * steps->of.items[term->source].rate;
        divisor += term->divides ? steps->of.items[term->source].rate : 0;
    }
    return divisor > 0 ? weighted / divisor : NAN;
}

static double measure_of(const struct formula *formula, const struct steps *steps,
                         const struct snapshot *snapshot)
{
    double terms = NAN, count = 0, divisor = 0;
    EACH (term, formula->terms) {
        const struct series *series = &snapshot->series.items[term->source];
        double value =
            term->weight * (series->kind == METRIC_COUNTER ? steps->of.items[term->source].rate
                                                           : series_value(series));
        if (isnan(value))
            continue;
        if (term->divides) {
            divisor += value;
        } else {
            terms = measure_add_term(formula->column.measure, terms, value, 1);
            count++;
        }
    }
    return measure_finish(formula->column.measure, terms, count, divisor);
}

static double aggregate_of(const struct formula *formula, const struct view *view,
                           const struct snapshot *snapshot)
{
    double sum = 0, least = INFINITY, most = -INFINITY, count = 0;
    EACH (term, formula->terms) {
        double value = formula->is_over_series
                           ? term->weight * series_value(&snapshot->series.items[term->source])
                           : view->columns.items[term->source].value;
        if (!isnan(value)) {
            sum += value;
            least = value < least ? value : least;
            most = value > most ? value : most;
            count++;
        }
    }
    if (count == 0)
        return NAN;
    if (formula->kind == FORMULA_MEAN)
        return sum / count;
    return formula->kind == FORMULA_LEAST ? least : most;
}

void view_advance(struct view *view, const struct snapshot *snapshot)
{
    if (view->revision != snapshot->revision) {
        clear_columns(view);
        view->define(view, snapshot);
        if (view->library)
            view_add_panels(view, snapshot, view->library);
        view->revision = snapshot->revision;
    }
    steps_advance(&view->steps, snapshot);
    view->time_s = (double)snapshot->time_us / 1e6;
    view->epoch_s = (double)snapshot->start_epoch_us / 1e6 + view->time_s;

    struct formula *first = view->columns.items;
    for (size_t i = 0; i < view->columns.count; i++) {
        if (first[i].kind >= FORMULA_MEAN)
            continue;
        double value = first[i].kind == FORMULA_VALUE ? value_of(&first[i], snapshot)
                       : first[i].kind == FORMULA_MEASURE
                           ? measure_of(&first[i], &view->steps, snapshot)
                       : first[i].kind == FORMULA_RATIO ? ratio_of(&first[i], &view->steps)
                                                        : rate_of(&first[i], &view->steps);
        first[i].value = value > first[i].ceiling ? first[i].ceiling : value;
    }
    for (size_t i = 0; i < view->columns.count; i++)
        if (first[i].kind >= FORMULA_MEAN)
            first[i].value = aggregate_of(&first[i], view, snapshot);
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
