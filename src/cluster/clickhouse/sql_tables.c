/* The queries behind the tables of jobs and hosts. Those of hosts follow insight/fleet.c, for
 * Grafana, which cannot call that. */
#include "cluster/clickhouse/sql.h"
#include "cluster/clickhouse/tables.h"
#include "insight/fleet_measures.h"

char *sql_jobs(const struct sql_scope *scope, size_t limit)
{
    struct buffer out = {0};
    buffer_printf(&out, "SELECT job");
    struct table_column column;
    for (size_t i = 1; (column = table_column(&tables[TABLE_JOB_TOTALS], i)).name; i++)
        if (!text_equals(text_of(column.name), "json"))
            buffer_printf(&out, ", %s", column.name);
    buffer_printf(&out,
                  "\nFROM `%s`.job_totals FINAL\nWHERE job GLOBAL IN (SELECT job FROM "
                  "`%s`.job_files WHERE first < toDateTime(toInt64(%s)) AND "
                  "last >= toDateTime(toInt64(%s))",
                  sql_database(scope), sql_database(scope), scope->to, scope->from);
    sql_put_and(&out, scope->hosts);
    if (scope->job)
        buffer_printf(&out, " AND (job = %s OR recording = %s)", scope->job, scope->job);
    buffer_printf(&out, ")\nORDER BY waste DESC, job LIMIT %zu", limit);
    return out.bytes;
}

static void put_measure(struct buffer *out, const char *columns, struct measure measure,
                        const struct sql_scope *scope)
{
    char *sql = sql_measure(&measure, scope);
    buffer_printf(out, "SELECT %s FROM (\n%s\n)", columns, sql);
    free(sql);
}

/* Columns: t, k0, k1, known_s, busy_s, and the same two of SM activity. */
static void put_boards(struct buffer *out, const struct sql_scope *scope)
{
    sql_put_times(out, scope);
    buffer_printf(
        out,
        "\nSELECT t, k0, k1, sumIf(device_s, NOT is_part) AS whole_s,\n"
        "greatest(least(maxIf(device_s, is_part), toFloat64(%s) - whole_s), 0) AS parts_s, "
        "whole_s + parts_s AS known_s,\nsumIf(device_busy_s, NOT is_part) + if(parts_s > 0, "
        "parts_s "
        "* sumIf(device_busy_s, is_part) / sumIf(device_s, is_part), 0) AS busy_s,\n"
        "sum(device_sm_s) AS sm_s, sum(device_sm_busy_s) AS sm_busy_s\nFROM (\n"
        "SELECT t, k0, k1, max(is_load) AS has_load, NOT has_load OR position(k2, '%s') = 1 AS "
        "is_part,\nargMax(covered, is_load) AS device_s, argMax(value * covered, is_load) AS "
        "device_busy_s,\nsumIf(covered, NOT is_load) AS device_sm_s, sumIf(value * covered, NOT "
        "is_load) AS device_sm_busy_s\nFROM (\n",
        scope->step ? "least(t + step_s, to_s) - greatest(toInt64(t), from_s)" : "to_s - from_s",
        FLEET_INSTANCE_PREFIX);
    put_measure(out, "t, k0, k1, k2, value, covered, 1 AS is_load",
                fleet_gpu_utilization(FLEET_BY_DEVICE), scope);
    buffer_printf(out, "\nUNION ALL\n");
    put_measure(out, "t, k0, k1, k2, value, covered, 0 AS is_load",
                fleet_gpu_sm_activity(FLEET_BY_DEVICE), scope);
    buffer_printf(out, "\n) GROUP BY t, k0, k1, k2\n) GROUP BY t, k0, k1");
}

char *sql_fleet_gpus(const struct sql_scope *scope)
{
    struct buffer out = {0};
    buffer_printf(&out, "SELECT t, k0 AS host, k1 AS gpu, busy_s / known_s AS value, known_s AS "
                        "covered\nFROM (\n");
    put_boards(&out, scope);
    buffer_printf(&out, "\n)");
    return out.bytes;
}

/* Each part gives some of an array of figures, and those of a host are added up. */
char *sql_fleet_hosts(const struct sql_scope *scope)
{
    char *from = alloc_format("intDiv(%s, 60) * 60", scope->from);
    char *to = alloc_format("intDiv(%s + 59, 60) * 60", scope->to);
    struct sql_scope whole = *scope;
    whole.from = from;
    whole.to = to;
    whole.step = NULL;
    whole.has_whole_minutes = true;
    struct buffer out = {0};
    buffer_printf(
        &out,
        "SELECT k0 AS host, sum(f[1]) / sum(f[2]) AS cpu_utilization, sum(f[3]) / sum(f[4]) AS "
        "memory_utilization,\nsum(f[5]) / sum(f[6]) AS gpu_utilization, sum(f[7]) / sum(f[8]) AS "
        "gpu_sm_activity, sum(f[6]) / 3600 AS gpu_hours,\ngreatest(sum(f[6] - f[5]), 0) / 3600 AS "
        "idle_gpu_hours, toDateTime(toUInt32(max(f[9]))) AS last_seen\nFROM (\n");
    put_measure(&out, "k0, [value, 1] AS f", fleet_cpu_utilization(), &whole);
    buffer_printf(&out, "\nUNION ALL\n");
    put_measure(&out, "k0, [0, 0, value, 1] AS f", fleet_memory_utilization(), &whole);
    buffer_printf(&out, "\nUNION ALL\nSELECT k0, [0, 0, 0, 0, busy_s, known_s, sm_busy_s, sm_s] AS "
                        "f FROM (\n");
    put_boards(&out, &whole);
    buffer_printf(&out,
                  "\n)\nUNION ALL\nSELECT CAST(host AS String) AS k0, [0, 0, 0, 0, 0, 0, 0, 0, "
                  "toFloat64(toUInt32(last))] AS f FROM `%s`.hosts WHERE 1",
                  sql_database(scope));
    sql_put_and(&out, scope->hosts);
    buffer_printf(&out, "\n) GROUP BY k0 ORDER BY k0");
    free(from);
    free(to);
    return out.bytes;
}
