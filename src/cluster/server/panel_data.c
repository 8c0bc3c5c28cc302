#include "cluster/server/panel_data.h"

#include <math.h>

#include "base/number.h"
#include "cluster/server/scope_gpus.h"
#include "insight/hot_functions.h"
#include "render/flame_json.h"

#define MOST_FLAME_BYTES (1 * MIB)
#define MOST_SCORE_PARTS 16
/* A GPU that once answered late is not lost. */
#define LEAST_UP_SHARE 0.99
/* How much longer than is usual for a line the time between two of its values may be. */
#define LATENESS 1.5

struct ranked {
    const struct measure *measure;
    const struct store_line *line;
    size_t place;
    double most;
};

typedef ARRAY(struct ranked) ranking;

static int compare_sizes(const void *left, const void *right)
{
    return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

/* The median distance between values, in steps; 0 with fewer than two. */
static size_t usual_distance(const double *values, size_t steps)
{
    size_t *distances = alloc_zeroed(steps + 1, sizeof *distances), count = 0, before = SIZE_MAX;
    for (size_t i = 0; i < steps; i++) {
        if (isnan(values[i]))
            continue;
        if (before != SIZE_MAX)
            distances[count++] = i - before;
        before = i;
    }
    qsort(distances, count, sizeof *distances, compare_sizes);
    size_t median = count ? distances[(count - 1) / 2] : 0;
    free(distances);
    return median;
}

/* Steps that are shorter than the sampling interval are mostly empty, which is no gap. The time
 * that a value covers is added up over its series, so it only sets a bound. */
static void fill_steps(struct store_line *line, size_t steps, int64_t step_s)
{
    double longest = ceil(LATENESS * (double)usual_distance(line->values, steps));
    size_t before = SIZE_MAX;
    for (size_t i = 0; i < steps; i++) {
        if (isnan(line->values[i]))
            continue;
        double distance = (double)(i - before);
        if (before != SIZE_MAX && distance <= longest &&
            line->covered_s[i] > (distance - 1) * (double)step_s)
            for (size_t empty = before + 1; empty < i; empty++)
                line->values[empty] = line->values[i];
        before = i;
    }
}

static int highest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->most != b->most ? COMPARE(b->most, a->most) : COMPARE(a->place, b->place);
}

static int by_place(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(a->place, b->place);
}

/* Of the lines that have a value, in their order. `found` has an item for each measure. */
static ranking rank_lines(const struct panel *panel, struct store_lines *found,
                          const struct scope *scope, bool fills_steps)
{
    ranking all = {0};
    for (size_t i = 0; i < panel->measures.count; i++) {
        EACH (line, found[i].lines) {
            struct ranked one = {&panel->measures.items[i], line, all.count, NAN};
            if (fills_steps)
                fill_steps(line, found[i].steps, scope->step_s);
            for (size_t step = 0; step < found[i].steps; step++)
                one.most =
                    isfinite(line->values[step]) ? fmax(one.most, line->values[step]) : one.most;
            if (!isnan(one.most))
                *ARRAY_ADD(all) = one;
        }
    }
    return all;
}

/* Of a line that has a value. */
static size_t last_step(const struct store_line *line, size_t steps)
{
    while (!isfinite(line->values[--steps]))
        continue;
    return steps;
}

/* Marks the lines whose next value is overdue although others go on, as for a GPU that is lost. */
static void mark_stopped(json_t *lines, const ranking *kept, const struct scope *scope)
{
    size_t latest = 0, steps = scope_steps(scope);
    EACH (one, *kept)
        latest = (size_t)max64((int64_t)latest, (int64_t)last_step(one->line, steps));
    EACH (one, *kept) {
        size_t last = last_step(one->line, steps);
        double silent_s = ((double)(latest - last) - 1) * (double)scope->step_s;
        json_object_set_new(json_array_get(lines, (size_t)(one - kept->items)), "has_stopped",
                            json_boolean(silent_s > LATENESS * one->line->covered_s[last]));
    }
}

/* Returns whether any line has a value. */
static bool put_lines(json_t *out, const struct panel *panel, struct store_lines *found,
                      const struct scope *scope, struct line_options options)
{
    ranking kept = rank_lines(panel, found, scope, options.fills_steps);
    struct trace trace = {.max_rows = STORE_MAX_STEPS};
    struct chart chart;
    chart_init(&chart, panel, &trace, "");
    if (kept.count > options.most_lines) {
        qsort(kept.items, kept.count, sizeof *kept.items, highest_first);
        chart.lines_left_out = kept.count - options.most_lines;
        kept.count = options.most_lines;
        qsort(kept.items, kept.count, sizeof *kept.items, by_place);
    }
    EACH (one, kept)
        trace_add_column(&trace, &(struct column){0});
    double *values = alloc_zeroed(kept.count, sizeof *values);
    for (size_t step = 0; step < scope_steps(scope); step++) {
        EACH (one, kept)
            values[one - kept.items] = one->line->values[step];
        trace_add(&trace, (double)step * (double)scope->step_s, false, values);
    }
    EACH (one, kept) {
        /* A job's scope also takes in the runs within it, whose ids are their own. */
        const char *implied[] = {NULL, NULL};
        for (size_t i = 0; scope->job && i < one->line->keys.count; i++)
            if (strcmp(one->measure->by.items[i], "job_id") == 0 &&
                strcmp(one->line->keys.items[i], scope->job) == 0)
                implied[0] = "job_id";
        char *label = measure_name_line(one->measure, &one->line->keys, implied, panel->title);
        chart_add_line(&chart, one->measure, chart.lines.count, label)->keys = &one->line->keys;
        free(label);
    }
    json_object_update_new(out, chart_json(&chart));
    mark_stopped(json_object_get(out, "lines"), &kept, scope);
    json_object_set_new(out, "first", json_integer(scope_first_s(scope)));
    json_object_set_new(out, "step", json_integer(scope->step_s));
    free(values);
    free(kept.items);
    chart_free(&chart);
    trace_free(&trace);
    return kept.count > 0;
}

static bool add_lines(json_t *out, struct store *store, const struct panel *panel,
                      const struct scope *scope, struct line_options options, bool *is_empty,
                      struct error *why)
{
    struct store_lines *found = alloc_zeroed(panel->measures.count + 1, sizeof *found);
    bool is_done =
        store_measures(store, panel->measures.items, panel->measures.count, scope, found, why);
    if (is_done)
        *is_empty = !put_lines(out, panel, found, scope, options);
    for (size_t i = 0; i < panel->measures.count; i++)
        store_lines_free(&found[i]);
    free(found);
    return is_done;
}

/* With one figure of it. */
static void list_gpu(json_t *list, const string_list *keys, const char *figure, double value)
{
    json_array_append_new(list, json_pack("{s:o, s:o, s:o}", "host", json_printable(keys->items[0]),
                                          "gpu", json_printable(keys->items[1]), figure,
                                          json_measure(value)));
}

/* The score of each GPU, how many have none, and which were lost. */
static void put_score_parts(json_t *out, const struct store_lines *scores,
                            const struct store_lines *gpus, bool lists_scores)
{
    line_pair_list pairs = store_lines_pair(scores, gpus, 2);
    json_t *lost = json_array();
    size_t unmeasured = 0, count = 0;
    EACH (pair, pairs) {
        const string_list *keys = &pair->line->keys;
        if (!*keys->items[1])
            continue;
        count++;
        if (pair->line == pair->second)
            unmeasured++;
        else if (lists_scores && scores->lines.count <= MOST_SCORE_PARTS)
            list_gpu(json_object_get(out, "gpus"), keys, "score", pair->line->values[0]);
        if (pair->second && pair->second->values[0] < LEAST_UP_SHARE)
            list_gpu(lost, keys, "up", pair->second->values[0]);
    }
    json_put_number(out, "gpu_count", (double)count);
    json_put_number(out, "gpus_unmeasured", (double)unmeasured);
    json_object_set_new(out, "lost_gpus", lost);
    free(pairs.items);
}

static bool add_score_parts(json_t *out, struct store *store, const struct store_lines *scores,
                            const struct scope *whole, struct error *why)
{
    struct store_lines gpus = {0};
    bool is_of_gpus = false;
    EACH (line, scores->lines)
        is_of_gpus |= *line->keys.items[1] != '\0';
    bool is_read = !is_of_gpus || scope_gpus_read(store, whole, &gpus, why);
    if (is_read)
        put_score_parts(out, scores, &gpus, whole->hosts.count || whole->job);
    store_lines_free(&gpus);
    return is_read;
}

static bool add_score(json_t *out, struct store *store, const struct panel *panel,
                      const struct scope *whole, bool *is_empty, struct error *why)
{
    char *labels[] = {"host", "gpu"};
    struct measure measures[] = {*panel->measures.items, *panel->measures.items};
    measures[1].by = (string_list){.items = labels, .count = COUNT_OF(labels)};
    struct store_lines found[COUNT_OF(measures)];
    if (!store_measures(store, measures, COUNT_OF(measures), whole, found, why))
        return false;
    double score = found[0].lines.count ? found[0].lines.items->values[0] : NAN;
    json_object_set_new(out, "score", json_measure(score));
    json_object_set_new(out, "gpus", json_array());
    *is_empty = isnan(score);
    bool is_read = *is_empty || add_score_parts(out, store, &found[1], whole, why);
    store_lines_free(&found[0]);
    store_lines_free(&found[1]);
    return is_read;
}

static bool add_flame(json_t *out, struct store *store, const struct scope *scope, bool *is_empty,
                      struct error *why)
{
    struct flame flame;
    flame_init(&flame);
    bool is_done = store->methods->flame(store, scope, &flame, why);
    json_t *model =
        is_done && flame.counts.count
            ? flame_json(&flame, hot_functions_choose_kind(&flame), false, MOST_FLAME_BYTES)
            : json_null();
    *is_empty = json_is_null(model);
    json_object_set_new(out, "flame", model);
    flame_free(&flame);
    return is_done;
}

bool panel_data_add(json_t *out, struct store *store, const struct panel *panel,
                    const struct scope *scope, struct line_options options, bool *is_empty,
                    struct error *why)
{
    if (panel->type == PANEL_FLAME)
        return add_flame(out, store, scope, is_empty, why);
    if (panel->type == PANEL_SCORE)
        return add_score(out, store, panel, scope, is_empty, why);
    return add_lines(out, store, panel, scope, options, is_empty, why);
}
