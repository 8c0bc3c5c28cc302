#include "cluster/clickhouse/schema3_rollups.h"

#include <inttypes.h>
#include <string.h>

#include "cluster/clickhouse/batch.h"
#include "cluster/clickhouse/stale_hours.h"

/* One statement handles about so many, which keeps it well within a request's time. */
#define ROWS_AT_ONCE 10000000
/* An older agent learns of the new schema within 75 minutes. Until then it sends minutes without
 * marks: in this hour, the next two, and the last one while that was being marked. */
#define HOURS_OF_OLDER_AGENTS "[-1, 0, 1, 2]"

/* Runs the statement, which ends with "FROM", on one day of the table, for some hosts at a time. */
static bool run_on_day(struct setup *setup, const char *statement, const char *table, int64_t day)
{
    char *source = alloc_format("%s WHERE toYYYYMMDD(ts, 'UTC') = %" PRId64, table, day);
    struct buffer hosts = {0};
    setup->status =
        sql_fetch(setup->client,
                  alloc_format("SELECT host, count() FROM %s GROUP BY host ORDER BY host", source),
                  &hosts, setup->why);
    bool works = setup->status == CLICKHOUSE_DONE;
    struct wire_input in = {.rest = buffer_text(&hosts)};
    while (works && in.rest.length && !in.failed) {
        string_list some = {0};
        for (uint64_t rows = 0; rows < ROWS_AT_ONCE && in.rest.length && !in.failed;) {
            *ARRAY_ADD(some) = field_get_string(&in);
            rows += wire_get_fixed(&in, sizeof rows);
        }
        buffer_printf(&setup->sql, "%s %s AND host >= ", statement, source);
        sql_quote(&setup->sql, some.items[0]);
        buffer_printf(&setup->sql, " AND host <= ");
        sql_quote(&setup->sql, some.items[some.count - 1]);
        works = setup_send(setup, false);
        string_list_free(&some);
    }
    buffer_free(&hosts);
    free(source);
    return works && sql_check_reply(setup->client, &in, setup->why);
}

typedef ARRAY(int64_t) day_list;

/* A partition that was dropped can keep an empty part for a while. */
#define PARTS "FROM system.parts WHERE database = '%s' AND table = '%s' AND active AND rows > 0"

static bool list_days(struct setup *setup, const char *table, const char *order, day_list *days)
{
    days->count = 0;
    if (!RUN(setup, "SELECT DISTINCT partition " PARTS " ORDER BY partition %s",
             clickhouse_database(setup->client), table, order))
        return false;
    int64_t day;
    for (struct text rest = buffer_text(&setup->reply), line; text_split(&rest, '\n', &line);)
        if (text_integer(&line, &day))
            *ARRAY_ADD(*days) = day;
    return true;
}

/* The number rises with each insert into that day of the old table, and no merge changes it. */
static bool read_last_insert(struct setup *setup, int64_t day, int64_t *number)
{
    if (!RUN(setup, "SELECT max(max_block_number) " PARTS " AND partition = '%" PRId64 "'",
             clickhouse_database(setup->client), SCHEMA3_ROLLUPS, day))
        return false;
    struct text reply = buffer_text(&setup->reply);
    text_integer(&reply, number);
    return true;
}

/* An insert that began before the renaming can end after it. The day is then kept. */
static bool move_day(struct setup *setup, const char *copy, int64_t day)
{
    int64_t before = 0, after = 0;
    return read_last_insert(setup, day, &before) && run_on_day(setup, copy, SCHEMA3_ROLLUPS, day) &&
           read_last_insert(setup, day, &after) &&
           (after != before ||
            RUN(setup, "ALTER TABLE " SCHEMA3_ROLLUPS " DROP PARTITION %" PRId64, day));
}

/* Each day is dropped once it is done, so the disk needs room for only one more. */
static bool move_days(struct setup *setup, const char *copy)
{
    day_list days = {0};
    bool works;
    do {
        works = list_days(setup, SCHEMA3_ROLLUPS, "DESC", &days);
        EACH (day, days)
            works = works && move_day(setup, copy, *day);
    } while (works && days.count);
    free(days.items);
    return works;
}

/* A table's key cannot be changed, so an empty table takes its place. Only one writer can succeed
 * in that, since the old table's new name is then taken. */
static bool set_aside(struct setup *setup, const char *table)
{
    if (!RUN(setup, "SHOW CREATE TABLE %s", table))
        return false;
    if (strstr(setup->reply.bytes, "toStartOfHour"))
        return true;
    table_write_create(&setup->sql, &tables[TABLE_ROLLUPS], "_schema4", setup->schema.is_modern);
    return setup_send(setup, false) &&
           RUN(setup, "RENAME TABLE %s TO " SCHEMA3_ROLLUPS ", rollups_schema4 TO %s", table,
               table);
}

static bool sort_anew(struct setup *setup, struct pool *pool, const char *table)
{
    struct buffer names = {0};
    for (const struct table_column *column = tables[TABLE_ROLLUPS].columns; column->name; column++)
        sql_add_item(&names, ", ", column->name);
    pool_keep(pool, names.bytes);
    const char *copy =
        pool_format(pool, "INSERT INTO %s (%s) SELECT %s FROM", table, names.bytes, names.bytes);
    return set_aside(setup, table) && move_days(setup, copy) &&
           RUN(setup, "DROP TABLE IF EXISTS " SCHEMA3_ROLLUPS) &&
           RUN(setup, "DROP TABLE IF EXISTS rollups_schema4");
}

/* Today comes last, since older agents are still adding to it. */
static bool mark_hours(struct setup *setup, struct pool *pool, const char *table, bool is_older)
{
    const char *local = setup_suffix(setup);
    const char *mark = pool_format(
        pool, "INSERT INTO stale_hours%s SELECT DISTINCT " TABLE_HOUR ", host, %" PRIu64 ", 1 FROM",
        local, stale_hours_new_token());
    day_list days = {0};
    bool works = list_days(setup, table, "ASC", &days);
    EACH (day, days)
        works = works && run_on_day(setup, mark, table, *day);
    free(days.items);
    return works &&
           (!is_older ||
            RUN(setup,
                "INSERT INTO stale_hours%s SELECT toStartOfHour(now(), 'UTC') + %d * "
                "arrayJoin(" HOURS_OF_OLDER_AGENTS "), host, %d, 1 FROM (SELECT DISTINCT host FROM "
                "stale_hours%s WHERE ts > now() - %d)",
                local, SECONDS_PER_HOUR, STALE_TOKEN_OF_UPGRADE, local, SECONDS_PER_DAY));
}

bool schema3_prepare_rollups(struct setup *setup)
{
    struct pool pool = {0};
    struct clickhouse *own = setup->client;
    const char *table = pool_format(&pool, "rollups%s", setup_suffix(setup));
    bool is_older = setup_number(setup, PROPERTY_VERSION) < SCHEMA_VERSION;
    bool works = sort_anew(setup, &pool, table);
    /* The older agents that name this server have gone on sending to those shards too. */
    EACH (shard, setup->ready_shards) {
        setup->client = *shard;
        works = works && (!is_older || mark_hours(setup, &pool, table, true));
    }
    setup->client = own;
    works = works && mark_hours(setup, &pool, table, is_older);
    pool_free(&pool);
    return works;
}
