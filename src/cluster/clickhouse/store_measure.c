/* The store's lines of a measure. */
#include "cluster/clickhouse/store_query.h"

/* NULL if there are too many lines. */
static struct store_line *read_line(struct store_query *query, size_t key_count,
                                    struct intern *known, struct store_lines *out)
{
    struct wire_input start = query->in;
    for (size_t i = 0; i < key_count; i++)
        field_get_text(&query->in);
    size_t position =
        intern_add(known, start.rest.start, start.rest.length - query->in.rest.length);
    if (position < out->lines.count)
        return &out->lines.items[position];
    string_list keys = {0};
    for (size_t i = 0; i < key_count; i++)
        *ARRAY_ADD(keys) = store_query_read_printable(&start);
    return store_lines_add(out, keys, query->why);
}

/* True if the query detected MIG instances, which makes the lines wrong. */
static bool read_lines(struct store_query *query, const struct measure *measure,
                       const struct scope *scope, struct store_lines *out)
{
    *out = (struct store_lines){.first_s = scope_first_s(scope), .steps = scope_steps(scope)};
    struct intern known = {0};
    bool has_instances = false;
    while (store_query_has_row(query)) {
        int64_t offset_s = (int64_t)wire_get_fixed(&query->in, 4) - out->first_s;
        size_t step = (size_t)(scope->step_s ? offset_s / scope->step_s : offset_s);
        struct store_line *line = read_line(query, measure->by.count, &known, out);
        query->has_failed = !line;
        query->in.failed |= step >= out->steps;
        if (line && !query->in.failed) {
            line->values[step] = wire_get_real(&query->in);
            line->covered_s[step] = wire_get_real(&query->in);
            has_instances |= query->scope.only_detects_instances && wire_get_fixed(&query->in, 1);
        }
    }
    intern_free(&known);
    store_lines_sort(out);
    return has_instances;
}

static bool query_measure(struct store *store, const struct measure *measure,
                          const struct scope *scope, bool *has_instances, struct store_lines *out,
                          struct error *why)
{
    struct store_query query;
    *out = (struct store_lines){0};
    store_query_start(&query, store, scope, why);
    query.scope.only_detects_instances = measure_counts_boards(measure) && !*has_instances;
    /* One row more than fits is sure to make one line too many. */
    store_query_run(&query, SQL(&query.scope, "%s LIMIT %d", sql_measure(measure, &query.scope),
                                STORE_MAX_VALUES + 1));
    if (!query.has_failed)
        *has_instances = read_lines(&query, measure, scope, out);
    if (store_query_finish(&query))
        return true;
    store_lines_free(out);
    return false;
}

/* Most GPUs are not divided, so the slower query that counts boards is run only where needed. */
bool clickhouse_measure(struct store *store, const struct measure *measure,
                        const struct scope *scope, struct store_lines *out, struct error *why)
{
    bool has_instances = false;
    if (!query_measure(store, measure, scope, &has_instances, out, why))
        return false;
    if (!has_instances)
        return true;
    store_lines_free(out);
    return query_measure(store, measure, scope, &has_instances, out, why);
}
