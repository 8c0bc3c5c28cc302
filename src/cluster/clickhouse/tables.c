#include "cluster/clickhouse/tables.h"

#include <string.h>

#include "cluster/clickhouse/sql.h"
#include "job/figures.h"

#define COLUMNS(...) ((const struct table_column[]){__VA_ARGS__, {0}})
// clang-format off
#define PLAIN(name, type) {name, type, PACK_PLAIN}
#define REPEATED(name) {name, "String", PACK_REPEATED}
#define TS {"ts", "DateTime", PACK_RISING}
#define SERIES REPEATED("metric"), REPEATED("host"), REPEATED("labels"), REPEATED("job"), \
               PLAIN("stacked", "UInt8"), TS
/* job_list_columns.c writes these. `gaps` has the start and the end of each time
 * between the other two that no recording covers. `state` is what it will be without news. */
#define JOB_LIST_COLUMNS \
    PLAIN("recorded_from", "DateTime"), PLAIN("recorded_to", "DateTime"), \
    PLAIN("gaps", "Array(UInt32)"), PLAIN("running_until", "DateTime"), REPEATED("state"), \
    REPEATED("partition"), PLAIN("array_id", "String"), REPEATED("finding_ids"), \
    REPEATED("main_finding"), PLAIN("has_several_users", "UInt8"), \
    PLAIN("waste_is_upper_bound", "UInt8"), PLAIN("granted_core_seconds", "Float64"), \
    PLAIN("memory_efficiency", "Float64")
#define BY_HOST "cityHash64(host)"

const int coarse_spans_s[COARSE_SPANS] = {300, SECONDS_PER_HOUR, SECONDS_PER_DAY / 2};

/* rows_*.c write the columns in this order. */
const struct table tables[TABLES] = {
    [TABLE_SAMPLES] = {
        "samples",
        COLUMNS(SERIES, PLAIN("value", "Float64"), PLAIN("duration", "Float64")),
        "metric, host, labels, ts", "", BY_HOST, RETENTION_OF_SAMPLES, .granule_rows = 8192},
    /* A minute that is not over is sent as far as it goes, and again later. */
    [TABLE_ROLLUPS] = {
        "rollups",
        COLUMNS(SERIES, PLAIN("source", "UInt64"), PLAIN("total", "Float64"),
                PLAIN("duration", "Float64"), PLAIN("least", "Float64"), PLAIN("most", "Float64"),
                PLAIN("points", "UInt8")),
        TABLE_HOUR ", metric, host, labels, ts, source", "points", BY_HOST, RETENTION_OF_ROLLUPS,
        .granule_rows = 8192},
    /* stale_hours.h explains these rows. */
    [TABLE_STALE_HOURS] = {
        "stale_hours",
        COLUMNS(TS, REPEATED("host"), PLAIN("token", "UInt64"), PLAIN("marks", "Int64")),
        "ts, host, token", "", BY_HOST, KEPT_FOR_GOOD, .adds_up = true, .granule_rows = 8192},
    /* The server makes them, by the statements of sql_coarse.c. */
    [TABLE_COARSE_ROLLUPS] = {
        "coarse_rollups",
        COLUMNS(PLAIN("span", "UInt32"), SERIES, PLAIN("of_board", "UInt8"),
                PLAIN("total", "Float64"), PLAIN("duration", "Float64"), PLAIN("points", "UInt64")),
        "span, " TABLE_HOUR ", metric, host, labels, job, stacked, of_board, ts", "points", BY_HOST,
        RETENTION_OF_ROLLUPS, .granule_rows = 2048},
    /* A stack has a row for each day on which it was seen, so that it expires with its counts. */
    [TABLE_STACKS] = {
        "stacks",
        COLUMNS(PLAIN("stack_id", "UInt64"), TS, PLAIN("frames", "Array(String)"),
                PLAIN("files", "Array(String)"), PLAIN("modules", "Array(String)"),
                PLAIN("lines", "Array(UInt32)"), PLAIN("roles", "Array(UInt8)")),
        "stack_id, ts", "", "stack_id", RETENTION_OF_SAMPLES, .granule_rows = 8192},
    [TABLE_PROFILE] = {
        "profile",
        COLUMNS(REPEATED("host"), REPEATED("job"), REPEATED("kind"), TS, PLAIN("source", "UInt64"),
                PLAIN("stack_id", "UInt64"), PLAIN("weight", "Float64"), PLAIN("period", "Float64"),
                PLAIN("node_wide", "UInt8")),
        "host, kind, ts, source, stack_id", "", BY_HOST, RETENTION_OF_SAMPLES, .granule_rows = 8192},
    /* The bytes of jobs' recordings. `ts` is that of the file's first sample, so it expires whole. */
    [TABLE_RECORDINGS] = {
        "recordings",
        COLUMNS(PLAIN("job", "String"), REPEATED("host"), PLAIN("source", "UInt64"), TS,
                PLAIN("block", "UInt32"), PLAIN("size", "UInt32"), PLAIN("bytes", "String")),
        "job, host, source, block", "size", BY_HOST, RETENTION_OF_SAMPLES, .granule_rows = 256},
    /* stored_file.c writes and reads these rows. */
    [TABLE_JOB_FILES] = {
        "job_files",
        COLUMNS(PLAIN("job", "String"), REPEATED("host"), PLAIN("source", "UInt64"),
                PLAIN("recording", "String"), PLAIN("version", "UInt64"), PLAIN("first", "DateTime"),
                PLAIN("last", "DateTime"), PLAIN("running_until", "DateTime"),
                PLAIN("json", "String"), PLAIN("signals", "Array(Float32)"),
                PLAIN("label", "String"), PLAIN("array_id", "String")),
        "job, host, source", "version", BY_HOST, KEPT_FOR_GOOD, .granule_rows = 256},
    [TABLE_JOB_TOTALS] = {
        "job_totals",
        COLUMNS(PLAIN("job", "String"), PLAIN("version", "UInt64"), REPEATED("user"),
                PLAIN("name", "String"), PLAIN("hosts", "Array(String)"), PLAIN("start", "DateTime"),
                PLAIN("last", "DateTime"), PLAIN("exit_code", "Float64"),
                PLAIN("lower_bounds", "Array(String)"), PLAIN("findings", "Array(String)"),
                PLAIN("json", "String"), PLAIN("details", "String"), REPEATED("account"),
                JOB_LIST_COLUMNS),
        "job", "version", "cityHash64(job)", KEPT_FOR_GOOD, .granule_rows = 64,
        .has_figures = true},
    /* Each recording by itself, for users' queries. A figure that is unknown is NaN. */
    [TABLE_JOBS] = {
        "jobs",
        COLUMNS(PLAIN("job", "String"), REPEATED("host"), PLAIN("source", "UInt64"),
                PLAIN("version", "UInt64"), PLAIN("run", "String"), REPEATED("user"),
                PLAIN("name", "String"), PLAIN("start", "DateTime"), PLAIN("first", "DateTime"),
                PLAIN("last", "DateTime"), PLAIN("ended", "UInt8"),
                PLAIN("wall_seconds", "Float64"), PLAIN("cpu_limit", "Float64"),
                PLAIN("memory_limit_bytes", "Float64"), PLAIN("gpus", "Float64"),
                PLAIN("cpu_seconds", "Float64"), PLAIN("idle_core_seconds", "Float64"),
                PLAIN("memory_peak_bytes", "Float64"), PLAIN("io_read_bytes", "Float64"),
                PLAIN("io_write_bytes", "Float64"), PLAIN("gpu_seconds", "Float64"),
                PLAIN("gpu_busy_seconds", "Float64"), PLAIN("idle_gpu_seconds", "Float64"),
                PLAIN("sm_seconds", "Float64"), PLAIN("sm_busy_seconds", "Float64"),
                PLAIN("findings", "Array(String)"), PLAIN("json", "String")),
        "job, host, source", "version", BY_HOST, KEPT_FOR_GOOD, .granule_rows = 8192},
    /* Merging leaves three rows for a host, in whatever order its recordings came: the earliest
     * (edge 0), the latest (edge 1), and an agent's latest (edge 2), which sees the whole node. */
    [TABLE_HOSTS] = {
        "hosts",
        COLUMNS(PLAIN("host", "String"), PLAIN("edge", "UInt8"), PLAIN("version", "UInt64"),
                PLAIN("first", "DateTime"), PLAIN("last", "DateTime"), PLAIN("cpus", "Float64"),
                PLAIN("memory_bytes", "Float64"), PLAIN("gpus", "String"),
                PLAIN("unavailable", "String"), PLAIN("unavailable_codes", "String")),
        "host, edge", "version", BY_HOST, KEPT_FOR_GOOD, .granule_rows = 8192},
};
// clang-format on

struct table_column table_column(const struct table *table, size_t place)
{
    for (const struct table_column *column = table->columns; column->name; column++)
        if (!place--)
            return *column;
    for (enum figure_id id = 0; table->has_figures && id < FIGURES; id++)
        if (figure_table[id].flags & IN_LIST && !place--)
            return (struct table_column){figure_table[id].key, "Float64", PACK_PLAIN};
    return (struct table_column){0};
}

static void write_column(struct buffer *sql, const struct table_column *column, bool is_modern)
{
    if (!is_modern)
        buffer_printf(sql, "`%s` %s", column->name, column->type);
    else if (column->packing == PACK_REPEATED)
        buffer_printf(sql, "`%s` LowCardinality(%s) CODEC(ZSTD(1))", column->name, column->type);
    else
        buffer_printf(sql, "`%s` %s CODEC(%sZSTD(1))", column->name, column->type,
                      column->packing == PACK_RISING ? "Delta, " : "");
}

void table_write_create(struct buffer *sql, const struct table *table, const char *suffix,
                        bool is_modern)
{
    buffer_printf(sql, "CREATE TABLE IF NOT EXISTS %s%s (", table->name, suffix);
    struct table_column column;
    for (size_t i = 0; (column = table_column(table, i)).name; i++) {
        buffer_printf(sql, "%s", i ? ", " : "");
        write_column(sql, &column, is_modern);
    }
    bool expires = table->retention != KEPT_FOR_GOOD;
    buffer_printf(sql, ") ENGINE = %sMergeTree(%s)%s ORDER BY (%s)",
                  table->adds_up ? "Summing" : "Replacing", table->version,
                  expires ? " PARTITION BY toYYYYMMDD(ts, 'UTC')" : "", table->key);
    buffer_printf(sql, " SETTINGS index_granularity = %d", table->granule_rows);
    if (is_modern)
        buffer_printf(sql, ", " TABLE_SYNC_SETTINGS);
    /* Whole days are dropped, so that neither expiry nor a new retention rewrites any data. */
    if (expires && is_modern)
        buffer_printf(sql, ", ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1");
}

void table_write_add_column(struct buffer *sql, const struct table *table, const char *suffix,
                            struct table_column column)
{
    buffer_printf(sql, "ALTER TABLE %s%s ADD COLUMN `%s` %s%s", table->name, suffix, column.name,
                  column.type, strcmp(column.type, "Float64") == 0 ? " DEFAULT nan" : "");
}

void table_write_distributed(struct buffer *sql, const struct table *table, const char *database,
                             const char *cluster)
{
    buffer_printf(sql, "CREATE TABLE IF NOT EXISTS %s AS %s" TABLE_LOCAL_SUFFIX, table->name,
                  table->name);
    buffer_printf(sql, " ENGINE = Distributed(");
    sql_quote(sql, cluster);
    buffer_printf(sql, ", '%s', '%s" TABLE_LOCAL_SUFFIX "', %s)", database, table->name,
                  table->shard_key);
}

void table_write_insert(struct buffer *sql, const struct table *table)
{
    buffer_printf(sql, "INSERT INTO %s ", table->name);
    for (size_t i = 0; table_column(table, i).name; i++)
        buffer_printf(sql, "%s`%s`", i ? "," : "(", table_column(table, i).name);
    buffer_printf(sql, ") FORMAT RowBinary");
}
