#include "cluster/clickhouse/retention.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/number.h"

/* A new TTL has the server go over every part, which can outlast any request. */
#define WITHOUT_WAITING " SETTINGS replication_alter_partitions_sync = 0"

static bool expire_by_hand(struct setup *setup, const struct table *table)
{
    time_t kept_from = (time_t)schema_kept_from_s(&setup->schema, table->retention);
    char day[16];
    strftime(day, sizeof day, "%Y%m%d", gmtime_r(&kept_from, &(struct tm){0}));
    if (!RUN(setup,
             "SELECT DISTINCT partition FROM system.parts WHERE database = '%s' AND table = "
             "'%s%s' AND active AND partition < '%s'",
             clickhouse_database(setup->client), table->name, setup_suffix(setup), day))
        return false;
    char *expired = alloc_string(setup->reply.bytes);
    struct text rest = text_of(expired), line;
    bool works = true;
    for (int64_t partition; works && text_split(&rest, '\n', &line);)
        works = !text_integer(&line, &partition) ||
                RUN(setup, "ALTER TABLE %s%s DROP PARTITION %" PRId64, table->name,
                    setup_suffix(setup), partition);
    free(expired);
    return works;
}

/* The server's pass for a TTL that has gone would fail for good. It is seldom still going on, so a
 * user who may not stop it is not held up. */
static bool remove_ttl(struct setup *setup, const struct table *table)
{
    if (!RUN(setup, "ALTER TABLE %s%s REMOVE TTL", table->name, setup_suffix(setup)))
        return false;
    (void)RUN(setup,
              "KILL MUTATION WHERE database = '%s' AND table = '%s%s' AND command LIKE "
              "'%%MATERIALIZE TTL%%'",
              clickhouse_database(setup->client), table->name, setup_suffix(setup));
    return true;
}

/* TTL drops a day once it is over by that many days, as expire_by_hand does. A table lacks it if it
 * is new, or was made before its server was upgraded. */
static bool expire_by_ttl(struct setup *setup, const struct table *table, int days, bool is_new)
{
    if (!RUN(setup, "SHOW CREATE TABLE %s%s", table->name, setup_suffix(setup)))
        return false;
    bool has_ttl = strstr(setup->reply.bytes, "TTL ");
    if (!days)
        return !has_ttl || remove_ttl(setup, table);
    return (has_ttl && !is_new) || RUN(setup,
                                       "ALTER TABLE %s%s MODIFY TTL toStartOfDay(ts, 'UTC') + "
                                       "toIntervalDay(%d)" WITHOUT_WAITING,
                                       table->name, setup_suffix(setup), days + 1);
}

bool retention_apply(struct setup *setup, enum retention retention,
                     const struct schema_choices *choices)
{
    enum property_id id = (enum property_id)retention;
    bool stands = choices->defers && setup->properties[id].revision;
    int chosen_days = stands ? 0 : choices->retention_days[retention];
    int days = chosen_days ? (int)at_least_zero(chosen_days) : setup_number(setup, id);
    bool is_new = days != setup_number(setup, id);
    setup->schema.retention_days[retention] = days ? days : RETENTION_FOREVER;
    for (const struct table *table = tables; table < tables + TABLES; table++) {
        if (table->retention != retention || (!days && !is_new))
            continue;
        if (setup->schema.is_modern ? !expire_by_ttl(setup, table, days, is_new)
                                    : days && !expire_by_hand(setup, table))
            return false;
    }
    return !is_new || setup_set_number(setup, id, days, setup->properties[id].revision + 1);
}
