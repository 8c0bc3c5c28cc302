/* One server while its database is set up: the statements sent to it, and its properties. */
#pragma once

#include "cluster/clickhouse/schema_settings.h"
#include "cluster/clickhouse/sql.h"

/* Rows of the table `properties`, which each server has for itself. */
enum property_id {
    PROPERTY_RETENTION = RETENTION_OF_SAMPLES,
    PROPERTY_ROLLUP_RETENTION = RETENTION_OF_ROLLUPS,
    PROPERTY_VERSION,
    PROPERTY_CLUSTER,
    PROPERTY_JOBS_VERSION,
    PROPERTIES,
};

struct property {
    char value[128];
    int64_t revision; /* the highest counts */
};

struct setup {
    struct clickhouse *client;
    ARRAY(struct clickhouse *) ready_shards; /* borrowed; only the last server has the others */
    struct schema schema;
    struct property properties[PROPERTIES];
    struct buffer sql, reply;
    enum clickhouse_status status; /* of the latest statement */
    struct error *why;
};

/* Sends what `sql` holds, and empties it. The macros first add to it. */
bool setup_send(struct setup *setup, bool is_outside_database);
#define RUN(setup, ...) (buffer_printf(&(setup)->sql, __VA_ARGS__), setup_send(setup, false))
#define ADMINISTER(setup, ...) (buffer_printf(&(setup)->sql, __VA_ARGS__), setup_send(setup, true))

/* A database that does not exist has none. */
bool setup_read_properties(struct setup *setup);
int setup_number(const struct setup *setup, enum property_id id);
/* Of the tables that hold this server's rows. */
const char *setup_suffix(const struct setup *setup);
bool setup_set_property(struct setup *setup, enum property_id id, const char *value,
                        int64_t revision);
bool setup_set_number(struct setup *setup, enum property_id id, int number, int64_t revision);
void setup_free(struct setup *setup);
