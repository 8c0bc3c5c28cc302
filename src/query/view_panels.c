/* The columns for panels that name metrics. They take the series that a store would take. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/intern.h"
#include "query/matching.h"
#include "query/view_build.h"

struct recording {
    const struct snapshot *snapshot;
    struct origin origin;
    struct points *names; /* of its series, as a store has them */
};

/* The column's own name is never shown. It only tells a trace that two rows are of one line. */
static void add_line(struct view *view, const struct panel *panel, const struct measure *measure,
                     const string_list *keys)
{
    char *label = measure_name_line(measure, keys, LABELS("host", "job_id"), panel->title);
    struct formula *formula = view_add_column(view, "", "", panel->unit, false);
    struct column *column = &formula->column;
    formula->across = measure->across;
    formula->is_quotient = measure->divisors.count;
    formula->needs_all_terms = false;
    snprintf(column->name, sizeof column->name, "%p/%" PRIx64, (const void *)measure,
             hash_string(HASH_START, label));
    text_copy(text_of(label), column->device, sizeof column->device);
    text_make_printable(column->device);
    text_make_printable(column->unit);
    column->measure = measure;
    free(label);
}

static void add_measure(struct view *view, struct recording *recording, const struct panel *panel,
                        const struct measure *measure)
{
    static const struct scope everything;
    struct intern lines = {0}, boards = {0};
    size_t first = view->columns.count;
    for (size_t id = 0; id < recording->snapshot->series.count; id++) {
        const struct series *own = &recording->snapshot->series.items[id];
        const struct point_series *series =
            matching_may_take(measure, own)
                ? points_series(recording->names, recording->snapshot, id)
                : NULL;
        for (size_t i = 0; series && i < measure_selection_count(measure); i++) {
            if (!matching_takes(measure, i, &everything, &recording->origin, series))
                continue;
            string_list keys = matching_keys(measure, &recording->origin, series);
            size_t place = first + matching_line(&lines, &keys);
            if (place == view->columns.count)
                add_line(view, panel, measure, &keys);
            struct formula *formula = &view->columns.items[place];
            double weight = measure_selection(measure, i)->weight;
            bool divides = i >= measure->terms.count;
            view_add_term(formula, id, divides ? NAN : weight, divides ? weight : 0);
            formula->terms.items[formula->terms.count - 1].place =
                matching_board(&boards, measure, i, &recording->origin, series);
            formula->column.spans_interval |= own->kind == METRIC_COUNTER;
            string_list_free(&keys);
        }
    }
    intern_free(&lines);
    intern_free(&boards);
}

void view_add_panels(struct view *view, const struct snapshot *snapshot,
                     const struct library *library)
{
    struct recording recording = {.snapshot = snapshot, .names = points_new()};
    origin_of(&recording.origin, snapshot);
    view->library = library;
    EACH (panel, library->panels)
        EACH (measure, panel->measures)
            if (!measure->column)
                add_measure(view, &recording, panel, measure);
    origin_free(&recording.origin);
    points_free(recording.names);
}
