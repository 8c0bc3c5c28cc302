#include "cluster/clickhouse/store.h"

#include <string.h>

#include "cluster/clickhouse/store_query.h"
#include "render/job_json.h"

/* Quoting can make them four times as long, and the server takes a query of 256 KiB. */
#define ID_BYTES_AT_ONCE 50000

/* A new value, or NULL if it is no JSON. */
static json_t *read_json(struct wire_input *in)
{
    struct text text = field_get_text(in);
    return json_loadb(text.start, text.length, 0, NULL);
}

static json_t *read_host(struct wire_input *in)
{
    char *name = store_query_read_printable(in);
    int64_t first_s = (int64_t)wire_get_fixed(in, 4), last_s = (int64_t)wire_get_fixed(in, 4);
    double cpus = wire_get_real(in), memory_bytes = wire_get_real(in);
    json_t *gpus = read_json(in), *reasons = json_object();
    json_object_set_new(reasons, "unavailable", read_json(in));
    json_object_set_new(reasons, "unavailable_codes", read_json(in));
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
    struct store_query query;
    store_query_start(&query, store, NULL, why);
    store_query_run(&query, "WITH (edge, last) AS rank SELECT host, min(first), max(last), "
                            "argMax(cpus, rank), argMax(memory_bytes, rank), argMax(gpus, rank), "
                            "argMax(unavailable, rank), argMax(unavailable_codes, rank) "
                            "FROM hosts GROUP BY host");
    ARRAY(json_t *) found = {0};
    while (store_query_has_row(&query))
        *ARRAY_ADD(found) = read_host(&query.in);
    ARRAY_SORT(found, compare_hosts);
    json_t *hosts = store_query_finish(&query) ? json_array() : NULL;
    EACH (host, found)
        json_array_append_new(hosts, *host); /* which frees it if there is no array */
    free(found.items);
    return hosts;
}

/* The jobs are chosen first, so that the text of a month of jobs is never read. */
static json_t *list_jobs(struct store *store, const struct scope *scope, size_t limit,
                         struct error *why)
{
    struct store_query query;
    store_query_start(&query, store, scope, why);
    const char *worst = sql_jobs(&query.scope, limit < STORE_MAX_JOBS ? limit : STORE_MAX_JOBS);
    store_query_run(&query, SQL(&query.scope,
                                "SELECT json, %s FROM job_totals FINAL WHERE job GLOBAL IN "
                                "(SELECT job FROM (\n%s\n)) ORDER BY waste DESC, job",
                                scope->job ? "details" : "''", worst));
    json_t *jobs = json_array();
    while (store_query_has_row(&query)) {
        struct text listing = field_get_text(&query.in);
        json_array_append_new(jobs, job_json_of_stored_listing(listing, field_get_text(&query.in)));
    }
    if (store_query_finish(&query))
        return jobs;
    json_decref(jobs);
    return NULL;
}

/* Hands the jobs with these ids to `take`, for as long as that wants more. */
static bool take_jobs(struct store *store, const struct scope *scope, const string_list *ids,
                      job_taker *take, void *context, bool *wants_more, struct error *why)
{
    struct store_query query;
    store_query_start(&query, store, NULL, why);
    store_query_run(&query,
                    SQL(&query.scope,
                        "SELECT json, %s FROM job_totals FINAL WHERE %s ORDER BY waste DESC, job",
                        scope->job ? "details" : "''", sql_among(&query.scope, "job", ids)));
    while (*wants_more && store_query_has_row(&query)) {
        struct text stored = field_get_text(&query.in);
        json_t *listing = job_json_of_stored_listing(stored, field_get_text(&query.in));
        *wants_more = !listing || take(context, listing);
        json_decref(listing);
    }
    return store_query_finish(&query);
}

/* The ids come first, so that only a part of the jobs' text is held at a time, and no job is missed
 * or given twice if its waste changes meanwhile. */
static bool each_job(struct store *store, const struct scope *scope, job_taker *take, void *context,
                     struct error *why)
{
    struct store_query query;
    store_query_start(&query, store, scope, why);
    store_query_run(&query, SQL(&query.scope, "SELECT job FROM (\n%s\n) ORDER BY waste DESC, job",
                                sql_jobs(&query.scope, STORE_MAX_JOBS_READ + 1)));
    for (bool wants_more = true; wants_more && store_query_has_row(&query);) {
        string_list ids = {0};
        for (size_t bytes = 0; bytes < ID_BYTES_AT_ONCE && store_query_has_row(&query);)
            bytes += strlen(*ARRAY_ADD(ids) = field_get_string(&query.in)) + 1;
        query.has_failed = !take_jobs(store, scope, &ids, take, context, &wants_more, why);
        string_list_free(&ids);
    }
    return store_query_finish(&query);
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
    static const struct store_methods methods = {.measure = clickhouse_measure,
                                                 .hosts = list_hosts,
                                                 .jobs = list_jobs,
                                                 .each_job = each_job,
                                                 .flame = clickhouse_flame,
                                                 .left_out = list_nothing,
                                                 .close = close_store};
    struct clickhouse_store *store = alloc_zeroed(1, sizeof *store);
    store->store.methods = &methods;
    store->client = client;
    return &store->store;
}
