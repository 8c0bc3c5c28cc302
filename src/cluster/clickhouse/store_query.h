/* One query of the store to ClickHouse: its scope as SQL, and the reply's rows. */
#pragma once

#include "cluster/clickhouse/batch.h"
#include "cluster/clickhouse/sql.h"
#include "query/store.h"

struct clickhouse_store {
    struct store store;
    struct clickhouse *client;
    _Atomic bool has_schema;
};

struct store_query {
    struct clickhouse_store *store;
    struct pool pool;
    struct sql_scope scope;
    struct buffer reply;
    struct wire_input in;
    enum clickhouse_status status; /* of the request, if it was sent */
    bool has_failed; /* and `why` is set. It then sends nothing, and has no more rows */
    struct error *why;
};

/* `scope` may be NULL. The query fails if that, or the database, is not fit. It must not move. */
void store_query_start(struct store_query *query, struct store *store, const struct scope *scope,
                       struct error *why);
void store_query_run(struct store_query *query, const char *sql);
bool store_query_has_row(const struct store_query *query);
/* A new string. Anyone may have written the tables. */
char *store_query_read_printable(struct wire_input *in);
/* Frees it. False if it has failed, or the reply ended within a row. */
bool store_query_finish(struct store_query *query);

bool clickhouse_measure(struct store *store, const struct measure *measure,
                        const struct scope *scope, struct store_lines *out, struct error *why);
bool clickhouse_measures(struct store *store, const struct measure *measures, size_t count,
                         const struct scope *scope, struct store_lines *out, struct error *why);
bool clickhouse_flame(struct store *store, const struct scope *scope, struct flame *out,
                      struct error *why);
