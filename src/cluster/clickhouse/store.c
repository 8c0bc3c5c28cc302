#include "cluster/clickhouse/store.h"

#include <string.h>

#include "cluster/clickhouse/reading.h"
#include "render/job_json.h"

/* NULL if there are too many lines. */
static struct store_line *read_line(struct reading *reading, size_t key_count, struct intern *known,
                                    struct store_lines *out)
{
    struct wire_input start = reading->in;
    for (size_t i = 0; i < key_count; i++)
        field_get_text(&reading->in);
    size_t position =
        intern_add(known, start.rest.start, start.rest.length - reading->in.rest.length);
    if (position < out->lines.count)
        return &out->lines.items[position];
    reading->in = start;
    string_list keys = {0};
    for (size_t i = 0; i < key_count; i++)
        *ARRAY_ADD(keys) = reading_string(reading);
    return store_lines_add(out, keys, reading->why);
}

static bool read_lines(struct reading *reading, const struct measure *measure,
                       const struct scope *scope, struct store_lines *out)
{
    *out = (struct store_lines){.first_s = scope_first_s(scope), .steps = scope_steps(scope)};
    struct intern known = {0};
    bool fits = true;
    while (fits && reading_has_row(reading)) {
        int64_t offset_s = (int64_t)wire_get_fixed(&reading->in, 4) - out->first_s;
        size_t step = (size_t)(scope->step_s ? offset_s / scope->step_s : offset_s);
        struct store_line *line = read_line(reading, measure->by.count, &known, out);
        fits = line != NULL;
        reading->in.failed |= step >= out->steps;
        if (line && !reading->in.failed) {
            line->values[step] = reading_real(reading);
            line->covered_s[step] = reading_real(reading);
        }
    }
    intern_free(&known);
    store_lines_sort(out);
    return fits && reading_check(reading);
}

static bool read_measure(struct store *store, const struct measure *measure,
                         const struct scope *scope, struct store_lines *out, struct error *why)
{
    struct reading reading;
    *out = (struct store_lines){0};
    bool sound = reading_start(&reading, store, scope, why);
    if (sound) {
        char *sql = sql_measure(measure, &reading.scope);
        /* One row more than fits is sure to make one line too many. */
        sound = reading_run(&reading, alloc_format("%s LIMIT %d", sql, STORE_MAX_VALUES + 1)) &&
                read_lines(&reading, measure, scope, out);
        free(sql);
    }
    reading_free(&reading);
    if (!sound)
        store_lines_free(out);
    return sound;
}

static json_t *read_host(struct reading *reading)
{
    char *name = reading_string(reading);
    int64_t first_s = (int64_t)wire_get_fixed(&reading->in, 4);
    int64_t last_s = (int64_t)wire_get_fixed(&reading->in, 4);
    double cpus = reading_real(reading), memory_bytes = reading_real(reading);
    json_t *gpus = reading_json(reading), *reasons = json_object();
    json_object_set_new(reasons, "unavailable", reading_json(reading));
    json_object_set_new(reasons, "unavailable_codes", reading_json(reading));
    json_t *host = store_describe_host(name, first_s, last_s, cpus, memory_bytes, gpus, reasons);
    json_decref(gpus);
    json_decref(reasons);
    free(name);
    return host;
}

static int compare_hosts(const void *a, const void *b)
{
    return strverscmp(json_string_at(*(json_t *const *)a, "host"),
                      json_string_at(*(json_t *const *)b, "host"));
}

static json_t *list_hosts(struct store *store, struct error *why)
{
    struct reading reading;
    ARRAY(json_t *) found = {0};
    bool sound =
        reading_start(&reading, store, NULL, why) &&
        reading_run(&reading,
                    alloc_string("WITH (edge, last) AS rank SELECT host, min(first), max(last), "
                                 "argMax(cpus, rank), argMax(memory_bytes, rank), "
                                 "argMax(gpus, rank), argMax(unavailable, rank), "
                                 "argMax(unavailable_codes, rank) "
                                 "FROM hosts GROUP BY host"));
    while (sound && reading_has_row(&reading))
        *ARRAY_ADD(found) = read_host(&reading);
    if (found.count)
        qsort(found.items, found.count, sizeof(json_t *), compare_hosts);
    json_t *hosts = sound && reading_check(&reading) ? json_array() : NULL;
    EACH (host, found)
        json_array_append_new(hosts, *host); /* which frees it if there is no array */
    free(found.items);
    reading_free(&reading);
    return hosts;
}

/* The jobs are chosen first, so that the text of a month of jobs is never read. */
static json_t *list_jobs(struct store *store, const struct scope *scope, size_t limit,
                         struct error *why)
{
    struct reading reading;
    bool sound = reading_start(&reading, store, scope, why);
    if (sound) {
        char *worst = sql_jobs(&reading.scope, limit < STORE_MAX_JOBS ? limit : STORE_MAX_JOBS);
        sound = reading_run(&reading,
                            alloc_format("SELECT json FROM job_totals FINAL WHERE job GLOBAL IN "
                                         "(SELECT job FROM (\n%s\n)) ORDER BY waste DESC, job",
                                         worst));
        free(worst);
    }
    json_t *jobs = json_array();
    while (sound && reading_has_row(&reading))
        json_array_append_new(jobs, job_json_of_stored_listing(field_get_text(&reading.in)));
    if (!sound || !reading_check(&reading)) {
        json_decref(jobs);
        jobs = NULL;
    }
    reading_free(&reading);
    return jobs;
}

static json_t *list_nothing(struct store *store)
{
    (void)store;
    return json_array();
}

static void close_store(struct store *store)
{
    free(store);
}

struct store *store_open_clickhouse(struct clickhouse *client)
{
    static const struct store_methods methods = {.measure = read_measure,
                                                 .hosts = list_hosts,
                                                 .jobs = list_jobs,
                                                 .flame = clickhouse_flame,
                                                 .left_out = list_nothing,
                                                 .close = close_store};
    struct clickhouse_store *store = alloc_zeroed(1, sizeof *store);
    store->store.methods = &methods;
    store->client = client;
    return &store->store;
}
