#include "insight/comparison.h"

#include <string.h>

#include "base/nearest.h"
#include "insight/hot_functions.h"

#define CHANGES_SHOWN 10

enum figure_id comparison_find_cost(const char *key, struct error *why)
{
    struct nearest nearest = {.typed = key};
    struct buffer all = {0};
    for (enum figure_id id = 0; id < FIGURES; id++) {
        if (figure_table[id].flags & IS_COST) {
            nearest_consider(&nearest, figure_table[id].key);
            buffer_printf(&all, "%s%s", all.length ? ", " : "", figure_table[id].key);
        }
    }
    if (nearest.best)
        error_set(why, "unknown key \"%.80s\"; did you mean %s?", key, nearest.best);
    else
        error_set(why, "\"%.80s\" is no key of a cost; use %s", key, all.bytes);
    buffer_free(&all);
    return nearest.best && strcmp(nearest.best, key) == 0 ? figure_find(key) : FIGURES;
}

static double change_percent(const struct change *change)
{
    return change->old == change->new ? 0 : 100 * (change->new - change->old) / change->old;
}

/* A run that ended early is cheap for the wrong reason, so it cannot pass. */
static enum gate_result judge(const struct change *change, const struct outcome *old,
                              const struct outcome *new)
{
    if (isnan(change->limit_percent))
        return GATE_NONE;
    if (isnan(change->percent) || !old->is_complete)
        return GATE_UNDECIDED;
    if (change->percent > change->limit_percent + 1e-9)
        return GATE_REGRESSED;
    bool failed = new->signal > 0 || new->ran_out_of_memory ||
                  (new->exit_code > 0 && new->exit_code != old->exit_code);
    return new->is_complete && !failed ? GATE_PASSED : GATE_UNDECIDED;
}

/* The first figure in the table whose key starts with the same word. */
static enum figure_id topic_of(const struct change *change)
{
    const char *key = figure_table[change->figure].key;
    enum figure_id first = 0;
    while (strncmp(figure_table[first].key, key, strcspn(key, "_") + 1) != 0)
        first++;
    return first;
}

static int by_topic(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = COMPARE(topic_of(a), topic_of(b));
    return order ? order : COMPARE(a->figure, b->figure);
}

static void compare_figures(struct comparison *out, gate_list gates)
{
    const struct job_usage *old = out->old->jobs.usage, *new = out->new->jobs.usage;
    for (enum figure_id id = 0; id < FIGURES; id++) {
        struct change change = {figure_table[id].label, id, old->total.values[id],
                                new->total.values[id], .limit_percent = NAN};
        EACH (gate, gates)
            if (gate->figure == id)
                change.limit_percent = fmin(change.limit_percent, gate->percent);
        change.percent = change_percent(&change);
        change.gate = judge(&change, &old->outcome, &new->outcome);
        if (change.label && !(isnan(change.old) && isnan(change.new) && !change.gate))
            *ARRAY_ADD(out->figures) = change;
    }
    ARRAY_SORT(out->figures, by_topic);
}

/* The times of the two runs, added up by label. */
struct labelled_times {
    struct intern labels;
    change_list changes; /* by the label's id */
    double absent;       /* the time of a label in a run that lacks it */
};

static void add_time(struct labelled_times *times, const char *label, bool is_new, double seconds,
                     struct pool *pool)
{
    size_t place = intern_add(&times->labels, label, strlen(label));
    if (place == times->changes.count)
        *ARRAY_ADD(times->changes) = (struct change){
            pool_string(pool, label), FIGURES, times->absent, times->absent, .limit_percent = NAN};
    struct change *change = &times->changes.items[place];
    double *side = is_new ? &change->new : &change->old;
    *side = add_known(*side, seconds);
    change->percent = change_percent(change);
}

static void compare_phases(struct comparison *out)
{
    struct labelled_times times = {.absent = NAN};
    EACH (phase, out->new->jobs.usage->phases)
        add_time(&times, phase->name, true, phase->figures.wall_seconds, &out->pool);
    EACH (phase, out->old->jobs.usage->phases)
        add_time(&times, phase->name, false, phase->figures.wall_seconds, &out->pool);
    out->phases = times.changes;
    intern_free(&times.labels);
}

static void note_shared_names(json_t *shared, const struct hot_functions *hot)
{
    json_t *seen = json_object();
    EACH (function, hot->functions)
        json_object_set_new(json_object_get(seen, function->name) ? shared : seen, function->name,
                            json_true());
    json_decref(seen);
}

static int by_falling_growth(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = COMPARE(b->new - b->old, a->new - a->old);
    return order ? order : strcmp(a->label, b->label);
}

/* Files and programs get renamed between runs, so only namesakes are told apart by their place. */
static void rank_changes(struct comparison *out, const struct hot_functions sides[2])
{
    struct labelled_times times = {0};
    json_t *shared = json_object();
    note_shared_names(shared, &sides[0]);
    note_shared_names(shared, &sides[1]);
    for (int is_new = 0; is_new < 2; is_new++) {
        EACH (function, sides[is_new].functions) {
            const char *place = hot_function_place(function);
            char *label = place && json_object_get(shared, function->name)
                              ? alloc_format("%s (%s)", function->name, place)
                              : alloc_string(function->name);
            add_time(&times, label, is_new, function->self_seconds, &out->pool);
            free(label);
        }
    }
    ARRAY_SORT(times.changes, by_falling_growth);
    for (size_t i = 0; i < times.changes.count && i < CHANGES_SHOWN; i++) {
        const struct change *first = &times.changes.items[i];
        const struct change *last = &times.changes.items[times.changes.count - 1 - i];
        if (first->new > first->old)
            *ARRAY_ADD(out->grew) = *first;
        if (last->new < last->old)
            *ARRAY_ADD(out->shrank) = *last;
    }
    free(times.changes.items);
    intern_free(&times.labels);
    json_decref(shared);
}

static void compare_functions(struct comparison *out, enum flame_kind kind)
{
    struct hot_functions sides[] = {hot_functions_find(&out->old->profile, kind, SIZE_MAX),
                                    hot_functions_find(&out->new->profile, kind, SIZE_MAX)};
    if (sides[0].samples > 0 && sides[1].samples > 0) {
        out->kind = kind;
        rank_changes(out, sides);
    }
    free(sides[0].functions.items);
    free(sides[1].functions.items);
}

void comparison_make(struct comparison *out, const struct summary *old, const struct summary *new,
                     gate_list gates)
{
    *out = (struct comparison){.old = old, .new = new, .kind = FLAME_KINDS};
    compare_figures(out, gates);
    compare_phases(out);
    compare_functions(out, hot_functions_choose_kind(&new->profile));
    for (enum flame_kind kind = 0; out->kind == FLAME_KINDS && kind < FLAME_KINDS; kind++)
        compare_functions(out, kind);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->figures.items);
    free(comparison->phases.items);
    free(comparison->grew.items);
    free(comparison->shrank.items);
    pool_free(&comparison->pool);
}
