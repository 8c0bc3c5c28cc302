#include "cluster/server/panel_data.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "insight/hot_functions.h"
#include "render/flame_json.h"

#define MOST_FLAME_BYTES (1 * MIB)
#define MOST_SCORE_PARTS 16
/* How much longer than is usual for a line the time between two of its values may be. */
#define LATENESS 1.5

struct ranked {
    const struct measure *measure;
    const struct store_line *line;
    size_t place;
    double most, last;
};

json_t *panel_data_describe(const struct library_panel *panel)
{
    static const char *const types[] = {
        [LIBRARY_LINES] = "lines", [LIBRARY_SCORE] = "score", [LIBRARY_FLAME] = "flame"};
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:b, s:b, s:o, s:o}", "key",
                     json_printable(panel->key), "title", json_printable(panel->title),
                     "description", json_printable(panel->description), "group",
                     json_printable(panel->group), "section", json_printable(panel->section),
                     "unit", json_printable(panel->unit), "type", types[panel->type], "is_of_job",
                     panel->is_of_job, "stacks_lines", panel->stacks_lines, "y_min",
                     json_measure(panel->y_min), "y_max", json_measure(panel->y_max));
}

static int compare_sizes(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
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

/* A number after a name needs a word of its own, as in "node7 GPU 0". */
static void add_word(struct buffer *label, const char *name, const char *value, bool follows_value)
{
    bool is_number = !value[strspn(value, "0123456789")];
    const char *word = measure_word_for_number(name);
    if (follows_value && is_number && *word)
        buffer_printf(label, " %s", word);
    buffer_printf(label, "%s%s", label->length ? " " : "", value);
}

static json_t *describe_line(const struct ranked *one, size_t steps, const char *job,
                             const char *otherwise)
{
    struct buffer label = {0};
    json_t *labels = json_object(), *values = json_array();
    buffer_printf(&label, "%s", one->measure->label);
    size_t before_values = label.length;
    for (size_t i = 0; i < one->line->keys.count; i++) {
        const char *key = one->line->keys.items[i];
        bool is_given = job && strcmp(one->measure->by.items[i], "job_id") == 0;
        if (*key && !is_given)
            add_word(&label, one->measure->by.items[i], key, label.length > before_values);
        json_object_set_new(labels, one->measure->by.items[i], json_printable(key));
    }
    for (size_t i = 0; i < steps; i++)
        json_array_append_new(values, json_measure(one->line->values[i]));
    json_t *out = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o}", "color", json_printable(one->measure->color), "label",
        json_printable(label.length ? label.bytes : otherwise), "labels", labels, "last",
        json_measure(one->last), "most", json_measure(one->most), "values", values);
    buffer_free(&label);
    return out;
}

static int highest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->most != b->most ? (a->most < b->most ? 1 : -1) : compare_sizes(&a->place, &b->place);
}

static int by_place(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return compare_sizes(&a->place, &b->place);
}

/* `found` has an item for each measure. Returns how many lines have a value. */
static size_t put_lines(json_t *out, const struct library_panel *panel, struct store_lines *found,
                        const struct scope *scope, struct panel_wishes wishes)
{
    ARRAY(struct ranked) ranking = {0};
    size_t steps = 0;
    for (size_t i = 0; i < panel->measures.count; i++) {
        EACH (line, found[i].lines) {
            struct ranked one = {&panel->measures.items[i], line, ranking.count, NAN, NAN};
            steps = found[i].steps;
            json_object_set_new(out, "first", json_integer(found[i].first_s));
            if (wishes.fills_steps)
                fill_steps(line, steps, scope->step_s);
            for (size_t step = 0; step < steps; step++) {
                one.most = fmax(one.most, line->values[step]);
                one.last = isnan(line->values[step]) ? one.last : line->values[step];
            }
            if (!isnan(one.last))
                *ARRAY_ADD(ranking) = one;
        }
    }
    size_t all = ranking.count;
    if (all > wishes.most_lines) {
        qsort(ranking.items, all, sizeof *ranking.items, highest_first);
        ranking.count = wishes.most_lines;
        qsort(ranking.items, ranking.count, sizeof *ranking.items, by_place);
    }
    json_t *lines = json_array();
    EACH (one, ranking)
        json_array_append_new(lines, describe_line(one, steps, scope->job, panel->title));
    json_object_set_new(out, "step", json_integer(scope->step_s));
    json_object_set_new(out, "lines", lines);
    json_object_set_new(out, "lines_left_out", json_integer((json_int_t)(all - ranking.count)));
    free(ranking.items);
    return all;
}

static bool add_lines(json_t *out, struct store *store, const struct library_panel *panel,
                      const struct scope *scope, struct panel_wishes wishes, bool *is_empty,
                      struct error *why)
{
    struct store_lines *found = alloc_zeroed(panel->measures.count + 1, sizeof *found);
    size_t asked = 0;
    while (asked < panel->measures.count &&
           store->methods->measure(store, &panel->measures.items[asked], scope, &found[asked], why))
        asked++;
    bool is_done = asked == panel->measures.count;
    if (is_done)
        *is_empty = !put_lines(out, panel, found, scope, wishes);
    for (size_t i = 0; i < asked; i++)
        store_lines_free(&found[i]);
    free(found);
    return is_done;
}

/* The score of each GPU, for one host or job. */
static bool add_score_parts(json_t *out, struct store *store, struct measure measure,
                            const struct scope *whole, struct error *why)
{
    char *labels[] = {"host", "gpu"};
    size_t skipped = whole->hosts.count == 1;
    measure.by = (string_list){.items = labels + skipped, .count = COUNT_OF(labels) - skipped};
    struct store_lines found = {0};
    if (!store->methods->measure(store, &measure, whole, &found, why))
        return false;
    EACH (line, found.lines) {
        const char *gpu = line->keys.items[line->keys.count - 1];
        const char *host = skipped ? whole->hosts.items[0] : line->keys.items[0];
        if (*gpu && found.lines.count <= MOST_SCORE_PARTS)
            json_array_append_new(json_object_get(out, "gpus"),
                                  json_pack("{s:o, s:o, s:o}", "host", json_printable(host), "gpu",
                                            json_printable(gpu), "score",
                                            json_measure(line->values[0])));
    }
    store_lines_free(&found);
    return true;
}

static bool add_score(json_t *out, struct store *store, const struct library_panel *panel,
                      const struct scope *whole, bool *is_empty, struct error *why)
{
    const struct measure *measure = panel->measures.items;
    struct store_lines found = {0};
    if (!store->methods->measure(store, measure, whole, &found, why))
        return false;
    double score = found.lines.count ? found.lines.items->values[0] : NAN;
    store_lines_free(&found);
    json_object_set_new(out, "score", json_measure(score));
    json_object_set_new(out, "gpus", json_array());
    *is_empty = isnan(score);
    bool has_parts = !*is_empty && (whole->hosts.count || whole->job);
    return !has_parts || add_score_parts(out, store, *measure, whole, why);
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

bool panel_data_add(json_t *out, struct store *store, const struct library_panel *panel,
                    const struct scope *scope, struct panel_wishes wishes, bool *is_empty,
                    struct error *why)
{
    if (panel->type == LIBRARY_FLAME)
        return add_flame(out, store, scope, is_empty, why);
    if (panel->type == LIBRARY_SCORE)
        return add_score(out, store, panel, scope, is_empty, why);
    return add_lines(out, store, panel, scope, wishes, is_empty, why);
}
