#include "cluster/clickhouse/store_query.h"

#include <inttypes.h>

#include "cluster/clickhouse/schema.h"

static void take_scope(struct sql_scope *sql, const struct scope *scope)
{
    sql->from = SQL(sql, "%" PRId64, scope->from_s);
    sql->to = SQL(sql, "%" PRId64, scope->to_s);
    sql->step = scope->step_s ? SQL(sql, "%" PRId64, scope->step_s) : NULL;
    sql->has_whole_minutes = !(scope->from_s % 60 || scope->to_s % 60 || scope->step_s % 60);
    sql->hosts = scope->hosts.count ? sql_among(sql, "host", &scope->hosts) : NULL;
    sql->gpus = scope->gpus.count ? sql_among(sql, "gpu", &scope->gpus) : NULL;
    sql->job = scope->job ? sql_literal(sql, scope->job) : NULL;
}

void store_query_start(struct store_query *query, struct store *store, const struct scope *scope,
                       struct error *why)
{
    struct clickhouse_store *own = (struct clickhouse_store *)store;
    *query = (struct store_query){
        .store = own,
        .scope = {.pool = &query->pool, .database = clickhouse_database(own->client)},
        .why = why};
    if (scope)
        take_scope(&query->scope, scope);
    query->has_failed = (scope && !scope_check(scope, why)) ||
                        (!own->has_schema && !schema_check(own->client, why));
    if (!query->has_failed)
        own->has_schema = true;
}

void store_query_run(struct store_query *query, const char *sql)
{
    if (!query->has_failed)
        query->status =
            sql_fetch(query->store->client, alloc_string(sql), &query->reply, query->why);
    query->has_failed |= query->status != CLICKHOUSE_DONE;
    query->in.rest = buffer_text(&query->reply);
}

bool store_query_has_row(const struct store_query *query)
{
    return !query->has_failed && query->in.rest.length && !query->in.failed;
}

char *store_query_read_printable(struct wire_input *in)
{
    return text_make_printable(field_get_string(in));
}

bool store_query_finish(struct store_query *query)
{
    pool_free(&query->pool);
    buffer_free(&query->reply);
    return !query->has_failed && sql_check_reply(query->store->client, &query->in, query->why);
}
