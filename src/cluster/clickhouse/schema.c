#include "cluster/clickhouse/schema.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/number.h"

#define FIRST_MODERN_RELEASE 22
#define MAX_REPLY_BYTES ((size_t)MIB)
#define ATTEMPTS 4
/* A new TTL has the server go over every part, which can outlast any request. */
#define WITHOUT_WAITING " SETTINGS replication_alter_partitions_sync = 0"

/* Rows of the table `properties`, which each server has for itself. */
enum property_id {
    PROPERTY_RETENTION = RETENTION_OF_SAMPLES,
    PROPERTY_ROLLUP_RETENTION = RETENTION_OF_ROLLUPS,
    PROPERTY_VERSION,
    PROPERTY_CLUSTER,
    PROPERTIES,
};

static const char *const property_names[PROPERTIES] = {"retention_days", "rollup_retention_days",
                                                       "schema_version", "cluster"};

struct property {
    char value[128];
    int64_t revision; /* the highest counts */
};

struct server {
    struct clickhouse *client;
    struct schema schema;
    struct property properties[PROPERTIES];
    struct buffer sql, reply;
    enum clickhouse_status status; /* of the latest statement */
    struct error *why;
};

static bool run_written(struct server *server)
{
    server->status = clickhouse_query(server->client, server->sql.bytes, MAX_REPLY_BYTES,
                                      &server->reply, server->why);
    buffer_resize(&server->sql, 0);
    return server->status == CLICKHOUSE_DONE;
}

static bool administer_written(struct server *server)
{
    server->status = clickhouse_administer(server->client, server->sql.bytes, MAX_REPLY_BYTES,
                                           &server->reply, server->why);
    buffer_resize(&server->sql, 0);
    return server->status == CLICKHOUSE_DONE;
}

#define RUN(server, ...) (buffer_printf(&(server)->sql, __VA_ARGS__), run_written(server))
#define ADMINISTER(server, ...)                                                                    \
    (buffer_printf(&(server)->sql, __VA_ARGS__), administer_written(server))

static int number_of(const struct server *server, enum property_id id)
{
    return (int)max64(min64(strtol(server->properties[id].value, NULL, 10), INT32_MAX), 0);
}

static const char *suffix_of(const struct server *server)
{
    return *server->properties[PROPERTY_CLUSTER].value ? TABLE_LOCAL_SUFFIX : "";
}

static bool read_clock_and_release(struct server *server)
{
    if (!ADMINISTER(server, "SELECT toUInt32(now()), version()"))
        return false;
    char *end;
    int64_t now_s = strtoll(server->reply.bytes, &end, 10);
    long major = strtol(end, &end, 10);
    if (now_s <= 0 || now_s > UINT32_MAX || major <= 0 || *end != '.')
        return error_set(server->why, "what answers at %s is not ClickHouse",
                         clickhouse_url(server->client));
    server->schema.is_modern = major >= FIRST_MODERN_RELEASE;
    server->schema.clock_lead_s = now_s - clock_now_ns() / NS_PER_SECOND;
    return true;
}

/* A database that does not exist has none. */
static bool read_properties(struct server *server)
{
    memset(server->properties, 0, sizeof server->properties);
    if (!RUN(server, "SELECT name, argMax(value, revision), max(revision) FROM properties "
                     "GROUP BY name"))
        return server->status == CLICKHOUSE_NO_SCHEMA;
    struct text rest = buffer_text(&server->reply);
    for (struct text line, name, value; text_split(&rest, '\n', &line);) {
        if (!text_split(&line, '\t', &name) || !text_split(&line, '\t', &value))
            continue;
        for (size_t id = 0; id < PROPERTIES; id++) {
            struct property *property = &server->properties[id];
            if (text_equals(name, property_names[id]) && text_integer(&line, &property->revision))
                text_copy(value, property->value, sizeof property->value);
        }
    }
    return number_of(server, PROPERTY_VERSION) <= SCHEMA_VERSION ||
           error_set(server->why,
                     "the database %s at %s has schema version %d, which is newer than this "
                     "jobvitals knows (%d); upgrade jobvitals",
                     clickhouse_database(server->client), clickhouse_url(server->client),
                     number_of(server, PROPERTY_VERSION), SCHEMA_VERSION);
}

static bool set_property(struct server *server, enum property_id id, const char *value,
                         int64_t revision)
{
    struct property *property = &server->properties[id];
    text_copy(text_of(value), property->value, sizeof property->value);
    property->revision = revision;
    buffer_printf(&server->sql, "INSERT INTO properties SELECT '%s', ", property_names[id]);
    clickhouse_quote(&server->sql, value);
    return RUN(server, ", toUInt64(%" PRId64 ")", revision);
}

static bool set_number(struct server *server, enum property_id id, int number, int64_t revision)
{
    char value[16];
    snprintf(value, sizeof value, "%d", number);
    return set_property(server, id, value, revision);
}

static bool check_cluster(struct server *server, const char *cluster)
{
    const char *present = server->properties[PROPERTY_CLUSTER].value;
    if (!cluster || strcmp(cluster, present) == 0)
        return true;
    if (*present || number_of(server, PROPERTY_VERSION))
        return error_set(server->why,
                         "the database %s at %s exists, and is not sharded over \"%s\"; use "
                         "another --clickhouse-database",
                         clickhouse_database(server->client), clickhouse_url(server->client),
                         cluster);
    buffer_printf(&server->sql, "SELECT shard_num FROM system.clusters WHERE cluster = ");
    clickhouse_quote(&server->sql, cluster);
    return administer_written(server) &&
           (server->reply.length ||
            error_set(server->why, "ClickHouse at %s has no cluster \"%s\" in its remote_servers",
                      clickhouse_url(server->client), cluster));
}

static bool create_database(struct server *server, const char *cluster)
{
    return ADMINISTER(server, "CREATE DATABASE IF NOT EXISTS `%s`",
                      clickhouse_database(server->client)) &&
           RUN(server, "CREATE TABLE IF NOT EXISTS properties (name String, value String, revision "
                       "UInt64) ENGINE = ReplacingMergeTree(revision) ORDER BY name") &&
           (!cluster || set_property(server, PROPERTY_CLUSTER, cluster, 1));
}

static bool create_table(struct server *server, const struct table *table)
{
    table_write_create(&server->sql, table, suffix_of(server), server->schema.is_modern);
    if (!run_written(server))
        return false;
    if (!*suffix_of(server))
        return true;
    table_write_distributed(&server->sql, table, clickhouse_database(server->client),
                            server->properties[PROPERTY_CLUSTER].value);
    return run_written(server);
}

/* Each step can be repeated, and is noted only once it is whole. A version is its own revision,
 * so a slow writer cannot take it back. */
static bool migrate(struct server *server)
{
    for (int version = number_of(server, PROPERTY_VERSION) + 1; version <= SCHEMA_VERSION;
         version++) {
        for (const struct table *table = tables; table < tables + TABLES; table++)
            if (table->since_version == version && !create_table(server, table))
                return false;
        if (!set_number(server, PROPERTY_VERSION, version, version))
            return false;
    }
    return true;
}

/* Whoever has dropped a table wanted its rows gone, not every writer stopped. */
static bool restore_dropped(struct server *server)
{
    if (!RUN(server, "SELECT name FROM system.tables WHERE database = '%s'",
             clickhouse_database(server->client)))
        return false;
    char *present = alloc_string(server->reply.bytes);
    bool works = true;
    for (const struct table *table = tables; works && table < tables + TABLES; table++) {
        char *local = alloc_format("%s%s", table->name, suffix_of(server));
        works = (text_list_has(text_of(present), '\n', table->name) &&
                 text_list_has(text_of(present), '\n', local)) ||
                create_table(server, table);
        free(local);
    }
    free(present);
    return works;
}

static bool expire_by_hand(struct server *server, const struct table *table)
{
    time_t kept_from = (time_t)schema_kept_from_s(&server->schema, table->retention);
    char day[16];
    strftime(day, sizeof day, "%Y%m%d", gmtime_r(&kept_from, &(struct tm){0}));
    if (!RUN(server,
             "SELECT DISTINCT partition FROM system.parts WHERE database = '%s' AND table = "
             "'%s%s' AND active AND partition < '%s'",
             clickhouse_database(server->client), table->name, suffix_of(server), day))
        return false;
    char *expired = alloc_string(server->reply.bytes);
    struct text rest = text_of(expired), line;
    bool works = true;
    for (int64_t partition; works && text_split(&rest, '\n', &line);)
        works = !text_integer(&line, &partition) ||
                RUN(server, "ALTER TABLE %s%s DROP PARTITION %" PRId64, table->name,
                    suffix_of(server), partition);
    free(expired);
    return works;
}

/* The server's pass for a TTL that has gone would fail for good. It is seldom still going on, so a
 * user who may not stop it is not held up. */
static bool remove_ttl(struct server *server, const struct table *table)
{
    if (!RUN(server, "ALTER TABLE %s%s REMOVE TTL", table->name, suffix_of(server)))
        return false;
    (void)RUN(server,
              "KILL MUTATION WHERE database = '%s' AND table = '%s%s' AND command LIKE "
              "'%%MATERIALIZE TTL%%'",
              clickhouse_database(server->client), table->name, suffix_of(server));
    return true;
}

/* TTL drops a day once it is over by that many days, as expire_by_hand does. A table lacks it if it
 * is new, or was made before its server was upgraded. */
static bool expire_by_ttl(struct server *server, const struct table *table, int days, bool is_new)
{
    if (!RUN(server, "SHOW CREATE TABLE %s%s", table->name, suffix_of(server)))
        return false;
    bool has_ttl = strstr(server->reply.bytes, "TTL ");
    if (!days)
        return !has_ttl || remove_ttl(server, table);
    return (has_ttl && !is_new) || RUN(server,
                                       "ALTER TABLE %s%s MODIFY TTL toStartOfDay(ts, 'UTC') + "
                                       "toIntervalDay(%d)" WITHOUT_WAITING,
                                       table->name, suffix_of(server), days + 1);
}

static bool retain(struct server *server, enum retention retention,
                   const struct schema_wishes *wishes)
{
    enum property_id id = (enum property_id)retention;
    bool stands = wishes->yields && server->properties[id].revision;
    int wished_days = stands ? 0 : wishes->retention_days[retention];
    int days = wished_days ? (int)at_least_zero(wished_days) : number_of(server, id);
    bool is_new = days != number_of(server, id);
    server->schema.retention_days[retention] = days ? days : RETENTION_FOREVER;
    for (const struct table *table = tables; table < tables + TABLES; table++) {
        if (table->retention != retention || (!days && !is_new))
            continue;
        if (server->schema.is_modern ? !expire_by_ttl(server, table, days, is_new)
                                     : days && !expire_by_hand(server, table))
            return false;
    }
    return !is_new || set_number(server, id, days, server->properties[id].revision + 1);
}

static bool prepare_once(struct server *server, const struct schema_wishes *wishes)
{
    return read_clock_and_release(server) && read_properties(server) &&
           check_cluster(server, wishes->cluster) &&
           (number_of(server, PROPERTY_VERSION) || create_database(server, wishes->cluster)) &&
           migrate(server) && restore_dropped(server) &&
           retain(server, RETENTION_OF_SAMPLES, wishes) &&
           retain(server, RETENTION_OF_ROLLUPS, wishes);
}

static void server_free(struct server *server)
{
    buffer_free(&server->sql);
    buffer_free(&server->reply);
}

/* An old server refuses IF NOT EXISTS while another writer is making the same thing. */
static bool prepare_server(struct clickhouse *client, const struct schema_wishes *wishes,
                           struct schema *out, struct error *why)
{
    struct server server = {.client = client, .why = why};
    bool is_ready = prepare_once(&server, wishes);
    for (int attempt = 1; attempt < ATTEMPTS && !is_ready; attempt++) {
        if (server.status != CLICKHOUSE_REFUSED && server.status != CLICKHOUSE_NO_SCHEMA)
            break;
        clock_sleep_ns(100 * NS_PER_MS * attempt);
        is_ready = prepare_once(&server, wishes);
    }
    *out = server.schema;
    server_free(&server);
    return is_ready;
}

bool schema_prepare(struct clickhouse *client, const struct schema_wishes *wishes,
                    struct schema *out, struct error *why)
{
    EACH (shard, wishes->shards)
        if (!prepare_server(*shard, wishes, out, why))
            return false;
    return prepare_server(client, wishes, out, why);
}

bool schema_check(struct clickhouse *client, struct error *why)
{
    struct server server = {.client = client, .why = why};
    bool is_readable = read_properties(&server);
    server_free(&server);
    int version = number_of(&server, PROPERTY_VERSION);
    return is_readable &&
           (version == SCHEMA_VERSION ||
            error_set(why, "the database %s at %s %s; `jobvitals push` or an agent sets it up",
                      clickhouse_database(client), clickhouse_url(client),
                      version ? "is of an older jobvitals" : "has no tables yet"));
}

int64_t schema_kept_from_s(const struct schema *schema, enum retention retention)
{
    int days = retention == KEPT_FOR_GOOD ? 0 : schema->retention_days[retention];
    int64_t today = (clock_now_ns() / NS_PER_SECOND + schema->clock_lead_s) / SECONDS_PER_DAY;
    return days > 0 ? at_least_zero(today - days) * SECONDS_PER_DAY : 0;
}

/* A Distributed table would otherwise only queue the rows, and so would async_insert. */
const char *schema_insert_settings(const struct schema *schema)
{
    return schema->is_modern ? "&insert_distributed_sync=1&wait_for_async_insert=1"
                             : "&insert_distributed_sync=1";
}
