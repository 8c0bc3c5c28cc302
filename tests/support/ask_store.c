/* ask_store FOLDER | URL DATABASE: answers each line of JSON with one.
 *
 * A request has `ask` (measure, panel, hosts, jobs, flame, fleet, left_out, library or sql), the
 * members of a scope, and a `measure`, or for a panel its `measures`. An array of requests is
 * answered by as many threads. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "cluster/clickhouse/sql.h"
#include "cluster/clickhouse/store.h"
#include "cluster/folder/store.h"
#include "config/library.h"
#include "config/thresholds.h"
#include "insight/fleet.h"
#include "render/flame_json.h"

static struct store *store;
static struct library library;
static const char *database = CLICKHOUSE_DATABASE;

/* It borrows the strings. */
static string_list strings_at(const json_t *object, const char *key)
{
    string_list strings = {0};
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++)
        *ARRAY_ADD(strings) = (char *)json_string_value(json_array_get(array, i));
    return strings;
}

static json_t *strings_json(const string_list *strings)
{
    json_t *array = json_array();
    EACH (string, *strings)
        json_array_append_new(array, json_string(*string));
    return array;
}

static double number_at(const json_t *object, const char *key, double otherwise)
{
    return isnan(json_number_at(object, key)) ? otherwise : json_number_at(object, key);
}

static selection_list selections_of(const json_t *array)
{
    selection_list list = {0};
    const json_t *each, *filter;
    size_t i, j;
    json_array_foreach (array, i, each) {
        struct selection selection = {.metric = (char *)json_string_at(each, "metric"),
                                      .weight = number_at(each, "weight", 1)};
        json_array_foreach (json_object_get(each, "where"), j, filter)
            *ARRAY_ADD(selection.where) = (struct label_filter){
                (char *)json_string_at(filter, "label"), strings_at(filter, "values"),
                json_is_true(json_object_get(filter, "excludes"))};
        *ARRAY_ADD(list) = selection;
    }
    return list;
}

static json_t *selections_json(const selection_list *list)
{
    json_t *array = json_array();
    EACH (selection, *list) {
        json_t *where = json_array();
        EACH (filter, selection->where)
            json_array_append_new(where, json_pack("{s:s, s:o, s:b}", "label", filter->label,
                                                   "values", strings_json(&filter->values),
                                                   "excludes", filter->excludes));
        json_array_append_new(array, json_pack("{s:s, s:f, s:o}", "metric", selection->metric,
                                               "weight", selection->weight, "where", where));
    }
    return array;
}

static void free_selections(selection_list *list)
{
    EACH (selection, *list) {
        EACH (filter, selection->where)
            free(filter->values.items);
        free(selection->where.items);
    }
    free(list->items);
}

static const char *const across_names[] = {"sum", "mean", "least", "most"};

static struct measure measure_of(const json_t *object)
{
    struct measure measure = {.terms = selections_of(json_object_get(object, "terms")),
                              .divisors = selections_of(json_object_get(object, "divisors")),
                              .by = strings_at(object, "by"),
                              .keeps_stacked =
                                  json_is_true(json_object_get(object, "keeps_stacked")),
                              .scale = number_at(object, "scale", 1),
                              .offset = number_at(object, "offset", 0)};
    const char *across = json_string_at(object, "across");
    for (size_t i = 0; across && i < COUNT_OF(across_names); i++)
        measure.across = strcmp(across, across_names[i]) == 0 ? (enum across)i : measure.across;
    return measure;
}

static json_t *library_json(void)
{
    json_t *panels = json_object();
    EACH (panel, library.panels) {
        json_t *measures = json_array();
        EACH (measure, panel->measures)
            json_array_append_new(measures,
                                  json_pack("{s:o, s:o, s:o, s:s, s:b, s:f, s:f}", "terms",
                                            selections_json(&measure->terms), "divisors",
                                            selections_json(&measure->divisors), "by",
                                            strings_json(&measure->by), "across",
                                            across_names[measure->across], "keeps_stacked",
                                            measure->keeps_stacked, "scale", measure->scale,
                                            "offset", measure->offset));
        json_object_set_new(panels, panel->key, measures);
    }
    return panels;
}

static json_t *numbers_json(const double *numbers, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_measure(numbers[i]));
    return array;
}

static void free_measure(struct measure *measure)
{
    free_selections(&measure->terms);
    free_selections(&measure->divisors);
    free(measure->by.items);
}

/* It frees them. */
static json_t *lines_json(struct store_lines *found, bool is_quiet)
{
    json_t *lines = json_array();
    size_t steps = is_quiet ? 1 : found->steps;
    EACH (line, found->lines)
        json_array_append_new(lines, json_pack("{s:o, s:o, s:o}", "keys", strings_json(&line->keys),
                                               "values", numbers_json(line->values, steps),
                                               "covered", numbers_json(line->covered_s, steps)));
    json_t *out = json_pack("{s:I, s:o}", "first", (json_int_t)found->first_s, "lines", lines);
    store_lines_free(found);
    return out;
}

static json_t *ask_panel(const json_t *array, const struct scope *scope, bool is_quiet,
                         struct error *why)
{
    size_t count = json_array_size(array);
    struct measure *measures = alloc_zeroed(count + 1, sizeof *measures);
    struct store_lines *found = alloc_zeroed(count + 1, sizeof *found);
    for (size_t i = 0; i < count; i++)
        measures[i] = measure_of(json_array_get(array, i));
    json_t *out = store_measures(store, measures, count, scope, found, why) ? json_array() : NULL;
    for (size_t i = 0; i < count; i++) {
        if (out)
            json_array_append_new(out, lines_json(&found[i], is_quiet));
        free_measure(&measures[i]);
    }
    free(measures);
    free(found);
    return out;
}

static json_t *ask_flame(const struct scope *scope, struct error *why)
{
    struct flame flame;
    flame_init(&flame);
    json_t *out = store->methods->flame(store, scope, &flame, why)
                      ? flame_json(&flame, FLAME_NATIVE, false, SIZE_MAX / 2)
                      : NULL;
    flame_free(&flame);
    return out;
}

/* Here the scope's members are SQL. */
static json_t *ask_sql(const json_t *request, const struct measure *measure)
{
    struct pool pool = {0};
    struct sql_scope scope = {.pool = &pool,
                              .database = database,
                              .from = json_string_at(request, "from"),
                              .to = json_string_at(request, "to"),
                              .step = json_string_at(request, "step"),
                              .widens = json_is_true(json_object_get(request, "widens")),
                              .hosts = json_string_at(request, "hosts"),
                              .gpus = json_string_at(request, "gpus"),
                              .job = json_string_at(request, "job")};
    const char *texts[] = {sql_measure(measure, &scope),
                           sql_jobs(&scope, 100),
                           sql_fleet_hosts(&scope),
                           sql_fleet_gpus(&scope),
                           sql_flame_graph(&scope, FLAME_NATIVE),
                           sql_flame_graph(&scope, FLAME_PYTHON_WALL)};
    json_t *out = json_pack("{ss ss ss ss ss ss}", "measure", texts[0], "jobs", texts[1], "hosts",
                            texts[2], "gpus", texts[3], "native", texts[4], "python", texts[5]);
    pool_free(&pool);
    return out;
}

static json_t *dispatch(const json_t *request, const struct measure *measure,
                        const struct scope *scope, struct error *why)
{
    struct text ask = text_of(json_string_at(request, "ask"));
    bool is_quiet = json_is_true(json_object_get(request, "quiet"));
    struct store_lines found;
    if (text_equals(ask, "measure"))
        return store->methods->measure(store, measure, scope, &found, why)
                   ? lines_json(&found, is_quiet)
                   : NULL;
    if (text_equals(ask, "panel"))
        return ask_panel(json_object_get(request, "measures"), scope, is_quiet, why);
    if (text_equals(ask, "hosts"))
        return store->methods->hosts(store, why);
    if (text_equals(ask, "jobs"))
        return store->methods->jobs(store, scope, (size_t)number_at(request, "limit", 100), why);
    if (text_equals(ask, "flame"))
        return ask_flame(scope, why);
    if (text_equals(ask, "fleet"))
        return fleet_json(store, scope, json_number_at(request, "price"), why);
    if (text_equals(ask, "sql"))
        return ask_sql(request, measure);
    return text_equals(ask, "library") ? library_json() : store->methods->left_out(store);
}

static void *answer(void *request)
{
    struct scope scope = {strings_at(request, "hosts"),
                          strings_at(request, "gpus"),
                          json_string_at(request, "job"),
                          json_integer_value(json_object_get(request, "from")),
                          json_integer_value(json_object_get(request, "to")),
                          .step_s = json_integer_value(json_object_get(request, "step"))};
    struct measure measure = measure_of(json_object_get(request, "measure"));
    struct error why;
    json_t *out = dispatch(request, &measure, &scope, &why);
    free_measure(&measure);
    free(scope.hosts.items);
    free(scope.gpus.items);
    return out ? out : json_pack("{s:o}", "error", json_printable(why.text));
}

static json_t *answer_at_once(json_t *requests)
{
    size_t count = json_array_size(requests);
    pthread_t *threads = alloc_zeroed(count + 1, sizeof *threads);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, answer, json_array_get(requests, i)) != 0)
            abort();
    json_t *answers = json_array();
    for (size_t i = 0; i < count; i++) {
        void *one;
        pthread_join(threads[i], &one);
        json_array_append_new(answers, one);
    }
    free(threads);
    return answers;
}

int main(int count, char **words)
{
    struct error why = {.text = "usage: ask_store FOLDER | URL DATABASE"};
    json_t *thresholds = NULL;
    struct clickhouse *client = NULL;
    if (count == 3) {
        database = words[2];
        client = clickhouse_open(
            &(struct clickhouse_options){.url = words[1], .database = database}, &why);
        store = client ? store_open_clickhouse(client) : NULL;
    } else if (count == 2 && thresholds_load(&thresholds, NULL, &why)) {
        store = store_open_folder(words[1], thresholds, &why);
    }
    if (!store || !library_load(&library, LIBRARY_OF_DASHBOARDS, NULL, &why))
        return fprintf(stderr, "%s\n", why.text), 1;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0; fflush(stdout)) {
        json_t *request = json_loads(line, 0, NULL);
        json_t *out = json_is_array(request) ? answer_at_once(request) : answer(request);
        json_dumpf(out, stdout, JSON_COMPACT | JSON_ENCODE_ANY);
        putchar('\n');
        json_decref(out);
        json_decref(request);
    }
    free(line);
    store->methods->close(store);
    clickhouse_close(client);
    library_free(&library);
    json_decref(thresholds);
    return 0;
}
