/* One server while its database is set up: the statements sent to it, and its properties. */
#pragma once

#include "cluster/clickhouse/schema_settings.h"

/* Rows of the table `properties`, which each server has for itself. */
enum property_id {
    PROPERTY_RETENTION = RETENTION_OF_SAMPLES,
    PROPERTY_ROLLUP_RETENTION = RETENTION_OF_ROLLUPS,
    PROPERTY_VERSION,
    PROPERTY_CLUSTER,
    PROPERTIES,
};

struct property {
    char value[128];
    int64_t revision; /* the highest counts */
};

struct setup {
    struct clickhouse *client;
    struct schema schema;
    struct property properties[PROPERTIES];
    struct buffer sql, reply;
    enum clickhouse_status status; /* of the latest statement */
    struct error *why;
};

/* These send what `sql` holds and empty it: in the database, or outside it. */
bool setup_run(struct setup *setup);
bool setup_administer(struct setup *setup);
#define RUN(setup, ...) (buffer_printf(&(setup)->sql, __VA_ARGS__), setup_run(setup))
#define ADMINISTER(setup, ...) (buffer_printf(&(setup)->sql, __VA_ARGS__), setup_administer(setup))

/* A database that does not exist has none. */
bool setup_read_properties(struct setup *setup);
int setup_number(const struct setup *setup, enum property_id id);
/* Of the tables that hold this server's rows. */
const char *setup_suffix(const struct setup *setup);
bool setup_set_property(struct setup *setup, enum property_id id, const char *value,
                        int64_t revision);
bool setup_set_number(struct setup *setup, enum property_id id, int number, int64_t revision);
void setup_free(struct setup *setup);
