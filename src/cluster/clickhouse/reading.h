/* One request of the store to ClickHouse: its scope as SQL, and the reply's fields. */
#pragma once

#include "cluster/clickhouse/batch.h"
#include "cluster/clickhouse/sql.h"
#include "query/store.h"

struct clickhouse_store {
    struct store store;
    struct clickhouse *client;
    _Atomic bool has_schema;
};

/* Zero until reading_start. Always end it with reading_free. */
struct reading {
    struct clickhouse_store *store;
    struct sql_scope scope;
    char from[24], to[24], step[24];
    struct buffer hosts, gpus, job, reply;
    struct wire_input in;
    struct error *why;
};

/* `scope` may be NULL. False if it, or the database, is not fit. */
bool reading_start(struct reading *reading, struct store *store, const struct scope *scope,
                   struct error *why);
/* Frees `sql`. */
bool reading_run(struct reading *reading, char *sql);
bool reading_has_row(const struct reading *reading);
/* False if the reply ended within a row. */
bool reading_check(const struct reading *reading);
void reading_free(struct reading *reading);

double reading_real(struct reading *reading);
/* Printable, since anyone may have written the tables. The caller frees it. */
char *reading_string(struct reading *reading);
/* A new value, or NULL if it is no JSON. */
json_t *reading_json(struct reading *reading);

bool clickhouse_flame(struct store *store, const struct scope *scope, struct flame *out,
                      struct error *why);
