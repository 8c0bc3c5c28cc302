#include "query/view.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

static void clear_columns(struct view *view)
{
    EACH (formula, view->columns)
        free(formula->terms.items);
    view->columns.count = 0;
}

void view_init(struct view *view, const struct snapshot *snapshot, const char *level)
{
    *view = (struct view){.level = level, .revision = snapshot->revision};
    view_define_columns(view, snapshot);
}

static inline double value_of(const struct view *view, const struct snapshot *snapshot, size_t id)
{
    const struct series *series = &snapshot->series.items[id];
    return series->kind == METRIC_COUNTER ? view->steps.of.items[id].rate : series_value(series);
}

/* A board's instances together count once, and not at all while the board has a value. */
static double share_of_instance(const struct view *view, const struct snapshot *snapshot,
                                const struct formula *formula, size_t board)
{
    double instances = 0;
    EACH (term, formula->terms) {
        if (term->place.board != board || isnan(value_of(view, snapshot, term->source)))
            continue;
        if (!term->place.is_instance)
            return 0;
        instances++;
    }
    return 1 / instances;
}

static double over_series(const struct view *view, const struct snapshot *snapshot,
                          const struct formula *formula)
{
    double value = NAN, count = 0, divisor = 0;
    EACH (term, formula->terms) {
        double own = value_of(view, snapshot, term->source);
        if (isnan(own) && formula->needs_all_terms)
            return NAN;
        if (isnan(own))
            continue;
        divisor += term->divisor_weight * own;
        if (!isnan(term->weight)) {
            double share = term->place.is_instance
                               ? share_of_instance(view, snapshot, formula, term->place.board)
                               : 1;
            value = across_add(formula->across, value, share * term->weight * own);
            count += share;
        }
    }
    if (formula->across == ACROSS_MEAN)
        value /= count;
    if (formula->is_quotient)
        value = divisor != 0                        ? value / divisor
                : formula->keeps_value && count > 0 ? formula->value
                                                    : NAN;
    if (formula->column.measure)
        return value * formula->column.measure->scale + formula->column.measure->offset;
    return value > formula->ceiling ? formula->ceiling : value;
}

/* What over_series comes to for most columns of a large node, each of which is of one device. */
static bool is_plain(const struct formula *formula)
{
    return formula->terms.count == 1 && !formula->is_quotient && !formula->column.measure &&
           !formula->terms.items->place.is_instance;
}

static double of_plain(const struct view *view, const struct snapshot *snapshot,
                       const struct formula *formula)
{
    const struct term *term = formula->terms.items;
    double value = term->weight * value_of(view, snapshot, term->source);
    return value > formula->ceiling ? formula->ceiling : value;
}

/* Fills in a group's avg, min and max in one pass over its devices, which follow them. */
static void aggregate(struct formula *group, size_t devices)
{
    double sum = 0, least = NAN, most = NAN, count = 0;
    for (size_t i = 0; i < devices; i++) {
        double value = group[VIEW_AGGREGATES + i].value;
        if (isnan(value))
            continue;
        sum += value;
        least = across_add(ACROSS_LEAST, least, value);
        most = across_add(ACROSS_MOST, most, value);
        count++;
    }
    const double results[VIEW_AGGREGATES] = {sum / count, least, most};
    for (size_t i = 0; i < VIEW_AGGREGATES; i++)
        if (!group[i].terms.count) /* or a user's column has taken its place */
            group[i].value = results[i];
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

    /* Backwards, so that a group's devices come before its aggregates. */
    for (size_t i = view->columns.count; i--;) {
        struct formula *formula = &view->columns.items[i];
        formula->value = is_plain(formula)      ? of_plain(view, snapshot, formula)
                         : formula->terms.count ? over_series(view, snapshot, formula)
                                                : NAN;
        if (formula->devices)
            aggregate(formula, formula->devices);
    }
}

struct formula *view_find(const struct view *view, const char *name)
{
    return ARRAY_FIND(one, view->columns,
                      *one->column.name == *name && strcmp(one->column.name, name) == 0);
}

void view_free(struct view *view)
{
    clear_columns(view);
    free(view->columns.items);
    steps_free(&view->steps);
}
