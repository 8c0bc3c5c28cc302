#include "cluster/clickhouse/schema.h"

#include <string.h>

#include "base/clock.h"
#include "cluster/clickhouse/retention.h"
#include "cluster/clickhouse/schema3_rollups.h"

#define FIRST_MODERN_RELEASE 22
#define ATTEMPTS 4

static bool read_clock_and_release(struct setup *setup)
{
    if (!ADMINISTER(setup, "SELECT toUInt32(now()), version()"))
        return false;
    char *end;
    int64_t now_s = strtoll(setup->reply.bytes, &end, 10);
    long major = strtol(end, &end, 10);
    if (now_s <= 0 || now_s > UINT32_MAX || major <= 0 || *end != '.')
        return error_set(setup->why, "what answers at %s is not ClickHouse",
                         clickhouse_url(setup->client));
    setup->schema.is_modern = major >= FIRST_MODERN_RELEASE;
    setup->schema.clock_lead_s = now_s - clock_now_ns() / NS_PER_SECOND;
    return true;
}

static bool check_cluster(struct setup *setup, const char *cluster)
{
    const char *present = setup->properties[PROPERTY_CLUSTER].value;
    if (!cluster || strcmp(cluster, present) == 0)
        return true;
    if (*present || setup_number(setup, PROPERTY_VERSION))
        return error_set(setup->why,
                         "the database %s at %s exists, and is not sharded over \"%s\"; use "
                         "another --clickhouse-database",
                         clickhouse_database(setup->client), clickhouse_url(setup->client),
                         cluster);
    buffer_printf(&setup->sql, "SELECT shard_num FROM system.clusters WHERE cluster = ");
    sql_quote(&setup->sql, cluster);
    return setup_send(setup, true) &&
           (setup->reply.length ||
            error_set(setup->why, "ClickHouse at %s has no cluster \"%s\" in its remote_servers",
                      clickhouse_url(setup->client), cluster));
}

static bool create_database(struct setup *setup, const char *cluster)
{
    return ADMINISTER(setup, "CREATE DATABASE IF NOT EXISTS `%s`",
                      clickhouse_database(setup->client)) &&
           RUN(setup, "CREATE TABLE IF NOT EXISTS properties (name String, value String, revision "
                      "UInt64) ENGINE = ReplacingMergeTree(revision) ORDER BY name") &&
           (!cluster || setup_set_property(setup, PROPERTY_CLUSTER, cluster, 1));
}

static bool create_table(struct setup *setup, const struct table *table)
{
    table_write_create(&setup->sql, table, setup_suffix(setup), setup->schema.is_modern);
    if (!setup_send(setup, false))
        return false;
    if (!*setup_suffix(setup))
        return true;
    table_write_distributed(&setup->sql, table, clickhouse_database(setup->client),
                            setup->properties[PROPERTY_CLUSTER].value);
    return setup_send(setup, false);
}

/* `present` has a line with the table and the name of each column. */
static bool has_column(const char *present, const struct table *table, const char *suffix,
                       struct table_column column)
{
    char *line = alloc_format("%s%s\t%s", table->name, suffix, column.name);
    bool has = text_list_has(text_of(present), '\n', line);
    free(line);
    return has;
}

/* A table that is not in `present` has just been made whole. */
static bool add_columns(struct setup *setup, const struct table *table, const char *suffix,
                        const char *present)
{
    if (!has_column(present, table, suffix, *table->columns))
        return true;
    for (size_t i = 1; table_column(table, i).name; i++) {
        if (has_column(present, table, suffix, table_column(table, i)))
            continue;
        table_write_add_column(&setup->sql, table, suffix, table_column(table, i));
        if (!setup_send(setup, false))
            return false;
    }
    return true;
}

static bool has_table(const struct setup *setup, const struct table *table, const char *present)
{
    return has_column(present, table, "", *table->columns) &&
           has_column(present, table, setup_suffix(setup), *table->columns);
}

/* Older agents mark none of their minutes, and go on until the new version is stored. */
static bool may_lack_marks(const struct setup *setup, const char *present)
{
    int version = setup_number(setup, PROPERTY_VERSION);
    return version && (version < SCHEMA_VERSION || strstr(present, SCHEMA3_ROLLUPS "\t") ||
                       !has_table(setup, &tables[TABLE_STALE_HOURS], present) ||
                       !has_table(setup, &tables[TABLE_COARSE_ROLLUPS], present));
}

static bool complete_table(struct setup *setup, const struct table *table, const char *present)
{
    const char *local = setup_suffix(setup);
    bool exists = has_table(setup, table, present);
    bool lacks_settings =
        exists && setup->schema.is_modern && setup_number(setup, PROPERTY_VERSION) < SCHEMA_VERSION;
    /* The table is made afterwards, so that the next writer finishes what was cut short. */
    if (table == &tables[TABLE_COARSE_ROLLUPS] && may_lack_marks(setup, present) &&
        !schema3_prepare_rollups(setup))
        return false;
    return (exists || create_table(setup, table)) &&
           (!lacks_settings || RUN(setup, "ALTER TABLE %s%s MODIFY SETTING " TABLE_SYNC_SETTINGS,
                                   table->name, local)) &&
           (!*local || add_columns(setup, table, local, present)) &&
           add_columns(setup, table, "", present);
}

/* Schemas differ only in their tables, columns and settings, so this adds what is missing. That
 * includes a table that was dropped: whoever did so wanted its rows gone, not every writer stopped.
 * A version is its own revision, so a slow writer cannot take it back. */
static bool migrate(struct setup *setup)
{
    int version = setup_number(setup, PROPERTY_VERSION);
    if (!RUN(setup, "SELECT table, name FROM system.columns WHERE database = '%s'",
             clickhouse_database(setup->client)))
        return false;
    char *present = alloc_string(setup->reply.bytes);
    bool works = true;
    for (const struct table *table = tables; works && table < tables + TABLES; table++)
        works = complete_table(setup, table, present);
    free(present);
    setup->schema.has_old_jobs = setup_number(setup, PROPERTY_JOBS_VERSION) < SCHEMA_VERSION;
    return works && (version == SCHEMA_VERSION ||
                     setup_set_number(setup, PROPERTY_VERSION, SCHEMA_VERSION, SCHEMA_VERSION));
}

static bool prepare_once(struct setup *setup, const struct schema_choices *choices)
{
    return read_clock_and_release(setup) && setup_read_properties(setup) &&
           check_cluster(setup, choices->cluster) &&
           (setup_number(setup, PROPERTY_VERSION) || create_database(setup, choices->cluster)) &&
           migrate(setup) && retention_apply(setup, RETENTION_OF_SAMPLES, choices) &&
           retention_apply(setup, RETENTION_OF_ROLLUPS, choices);
}

/* An old server refuses IF NOT EXISTS while another writer is making the same thing. */
static bool prepare_server(struct clickhouse *client, const struct schema_choices *choices,
                           bool is_last, struct schema *out, struct error *why)
{
    struct setup setup = {.client = client, .why = why};
    if (is_last) {
        setup.ready_shards.items = choices->shards.items;
        setup.ready_shards.count = choices->shards.count;
    }
    bool is_ready = prepare_once(&setup, choices);
    for (int attempt = 1; attempt < ATTEMPTS && !is_ready; attempt++) {
        if (setup.status != CLICKHOUSE_REFUSED && setup.status != CLICKHOUSE_NO_SCHEMA)
            break;
        clock_sleep_ns(100 * NS_PER_MS * attempt);
        is_ready = prepare_once(&setup, choices);
    }
    *out = setup.schema;
    setup_free(&setup);
    return is_ready;
}

bool schema_prepare(struct clickhouse *client, const struct schema_choices *choices,
                    struct schema *out, struct error *why)
{
    EACH (shard, choices->shards)
        if (!prepare_server(*shard, choices, false, out, why))
            return false;
    return prepare_server(client, choices, true, out, why);
}

enum clickhouse_status schema_note_jobs_migrated(struct clickhouse *client, struct schema *schema,
                                                 struct error *why)
{
    struct setup setup = {.client = client, .why = why};
    schema->has_old_jobs =
        !setup_set_number(&setup, PROPERTY_JOBS_VERSION, SCHEMA_VERSION, SCHEMA_VERSION);
    setup_free(&setup);
    return setup.status;
}

bool schema_check(struct clickhouse *client, struct error *why)
{
    struct setup setup = {.client = client, .why = why};
    bool is_readable = setup_read_properties(&setup);
    setup_free(&setup);
    int version = setup_number(&setup, PROPERTY_VERSION);
    return is_readable &&
           (version == SCHEMA_VERSION ||
            error_set(why, "the database %s at %s %s; `jobvitals push` or an agent sets it up",
                      clickhouse_database(client), clickhouse_url(client),
                      version ? "is of an older jobvitals" : "has no tables yet"));
}
