/* The queries behind the tables of jobs and hosts. Those of hosts follow insight/fleet.c, for
 * Grafana, which cannot call that. */
#include <string.h>

#include "cluster/clickhouse/sql.h"
#include "cluster/clickhouse/tables.h"
#include "insight/fleet_measures.h"

const char *sql_jobs(const struct sql_scope *scope, size_t limit)
{
    struct buffer columns = {0};
    for (size_t i = 0; table_column(&tables[TABLE_JOB_TOTALS], i).name; i++) {
        const char *name = table_column(&tables[TABLE_JOB_TOTALS], i).name;
        if (strcmp(name, "json") != 0)
            sql_add_item(&columns, ", ", name);
    }
    const char *and_job =
        scope->job ? SQL(scope, " AND (job = %s OR recording = %s)", scope->job, scope->job) : "";
    return SQL(scope,
               "SELECT %s\nFROM `%s`.job_totals FINAL\nWHERE job GLOBAL IN (SELECT job FROM "
               "`%s`.job_files WHERE first < toDateTime(toInt64(%s)) AND "
               "last >= toDateTime(toInt64(%s))%s%s)\nORDER BY waste DESC, job LIMIT %zu",
               sql_keep(scope, columns), scope->database, scope->database, scope->to, scope->from,
               sql_and_hosts(scope), and_job, limit);
}

static const char *select_from(const char *columns, struct measure measure,
                               const struct sql_scope *scope)
{
    return SQL(scope, "SELECT %s FROM (\n%s\n)", columns, sql_measure(&measure, scope));
}

/* Columns: t, k0, k1, known_s, busy_s. */
static const char *boards(const struct sql_scope *scope)
{
    return SQL(
        scope,
        "%s\nSELECT t, k0, k1, sumIf(device_s, NOT is_part) AS whole_s,\n"
        "greatest(least(maxIf(device_s, is_part), toFloat64(%s) - whole_s), 0) AS parts_s, "
        "whole_s + parts_s AS known_s,\nsumIf(device_s, is_own) AS own_s,\n"
        "sumIf(device_busy_s, NOT is_part) + if(parts_s > 0, parts_s * "
        "if(own_s >= %g * maxIf(device_s, is_part), sumIf(device_busy_s, is_own) / own_s, "
        "sumIf(device_busy_s, is_part) / sumIf(device_s, is_part)), 0) AS busy_s\n"
        "FROM (\n"
        "SELECT t, k0, k1, max(is_load) AS has_load, position(k2, '%s') = 1 AS is_mig,\n"
        "NOT has_load OR is_mig AS is_part, is_part AND NOT is_mig AS is_own,\nargMax(covered, "
        "is_load) AS device_s, argMax(value * covered, is_load) AS "
        "device_busy_s\nFROM (\n%s\nUNION ALL\n%s\n) GROUP BY t, k0, k1, k2\n) GROUP BY t, k0, k1",
        sql_times(scope),
        scope->step ? "least(t + step_s, to_s) - greatest(toInt64(t), from_s)" : "to_s - from_s",
        FLEET_WHOLE_TIME_RATIO, MEASURE_INSTANCE_PREFIX,
        select_from("t, k0, k1, k2, value, covered, 1 AS is_load",
                    fleet_gpu_utilization(FLEET_BY_DEVICE), scope),
        select_from("t, k0, k1, k2, value, covered, 0 AS is_load",
                    fleet_gpu_sm_activity(FLEET_BY_DEVICE), scope));
}

const char *sql_fleet_gpus(const struct sql_scope *scope)
{
    return SQL(scope,
               "SELECT t, k0 AS host, k1 AS gpu, busy_s / known_s AS value, known_s AS covered\n"
               "FROM (\n%s\n)",
               boards(scope));
}

/* Each part gives some of an array of figures, and those of a host are added up. */
const char *sql_fleet_hosts(const struct sql_scope *scope)
{
    struct sql_scope whole = *scope;
    whole.from = SQL(scope, "intDiv(%s, 60) * 60", scope->from);
    whole.to = SQL(scope, "intDiv(%s + 59, 60) * 60", scope->to);
    whole.step = NULL;
    whole.has_whole_minutes = true;
    return SQL(
        scope,
        "SELECT k0 AS host, sum(f[1]) / sum(f[2]) AS cpu_utilization, sum(f[3]) / sum(f[4]) AS "
        "memory_utilization,\nsum(f[5]) / sum(f[6]) AS gpu_utilization, sum(f[7]) / sum(f[8]) AS "
        "gpu_sm_activity, sum(f[6]) / 3600 AS gpu_hours,\ngreatest(sum(f[6] - f[5]), 0) / 3600 AS "
        "idle_gpu_hours, toDateTime(toUInt32(max(f[9]))) AS last_seen\n"
        "FROM (\n%s\nUNION ALL\n%s\nUNION ALL\n%s\nUNION ALL\n"
        "SELECT k0, [0, 0, 0, 0, busy_s, known_s] AS f FROM (\n%s\n)\nUNION ALL\n"
        "SELECT CAST(host AS String) AS k0, [0, 0, 0, 0, 0, 0, 0, 0, toFloat64(toUInt32(last))] "
        "AS f FROM `%s`.hosts WHERE 1%s\n) GROUP BY k0 ORDER BY k0",
        select_from("k0, [value, 1] AS f", fleet_cpu_utilization(), &whole),
        select_from("k0, [0, 0, value, 1] AS f", fleet_memory_utilization(), &whole),
        select_from("k0, [0, 0, 0, 0, 0, 0, value, 1] AS f", fleet_gpu_sm_activity(FLEET_BY_HOST),
                    &whole),
        boards(&whole), scope->database, sql_and_hosts(scope));
}
