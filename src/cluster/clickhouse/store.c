#include "cluster/clickhouse/store.h"

#include <string.h>

#include "cluster/clickhouse/store_jobs.h"
#include "cluster/clickhouse/store_query.h"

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

static void close_store(struct store *store)
{
    free(store);
}

struct store *store_open_clickhouse(struct clickhouse *client)
{
    static const struct store_methods methods = {.measure = clickhouse_measure,
                                                 .measures = clickhouse_measures,
                                                 .hosts = list_hosts,
                                                 .jobs = job_query_collect,
                                                 .query_jobs = clickhouse_query_jobs,
                                                 .flame = clickhouse_flame,
                                                 .left_out = store_nothing_left_out,
                                                 .close = close_store};
    struct clickhouse_store *store = alloc_zeroed(1, sizeof *store);
    store->store.methods = &methods;
    store->client = client;
    return &store->store;
}
