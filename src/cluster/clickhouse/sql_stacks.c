/* The queries behind flame graphs. They follow cluster/folder/stacks.c. */
#include "cluster/clickhouse/sql.h"

static void put_profile(struct buffer *out, const struct sql_scope *scope, bool is_final)
{
    buffer_printf(out,
                  "FROM `%s`.profile%s WHERE ts >= toDateTime(toInt64(%s)) AND "
                  "ts < toDateTime(toInt64(%s))",
                  sql_database(scope), is_final ? " FINAL" : "", scope->from, scope->to);
    sql_put_and(out, scope->hosts);
    sql_put_and_job(out, scope);
}

/* Each host gives node-wide stacks or its jobs' own, never both. */
char *sql_stacks(const struct sql_scope *scope)
{
    struct buffer out = {0};
    buffer_printf(&out,
                  "SELECT kind, node_wide, seconds, finest_s, names, paths, objects, "
                  "line_numbers, parts\nFROM (\nSELECT stack_id, kind, node_wide, sum(weight) "
                  "AS seconds, min(period) AS finest_s\n");
    put_profile(&out, scope, true);
    buffer_printf(&out, "\nAND (host, node_wide) GLOBAL IN (SELECT host, %s(node_wide) ",
                  scope->job ? "min" : "max");
    put_profile(&out, scope, false);
    buffer_printf(
        &out,
        " GROUP BY host)\nGROUP BY stack_id, kind, node_wide\n) AS counts ANY LEFT JOIN (\n"
        "SELECT stack_id, frames AS names, files AS paths, modules AS objects, lines AS "
        "line_numbers, roles AS parts\nFROM `%s`.stacks WHERE stack_id GLOBAL IN (SELECT "
        "stack_id ",
        sql_database(scope));
    put_profile(&out, scope, false);
    buffer_printf(&out, ")\n) AS known USING stack_id");
    return out.bytes;
}

/* Sorting by the path gives the order of a walk that goes down first. */
char *sql_flame_graph(const struct sql_scope *scope, enum flame_kind kind)
{
    static const char *const kinds[FLAME_KINDS] = {
        [FLAME_NATIVE] = "'native'",
        [FLAME_PYTHON_CPU] = "'python-running'",
        [FLAME_PYTHON_WALL] = "'python-running', 'python-waiting'",
    };
    char *stacks = sql_stacks(scope);
    char *sql = alloc_format(
        "SELECT toUInt32(length(path) - 1) AS level, total AS value, own AS self, "
        "path[length(path)] AS label\nFROM (\nSELECT arraySlice(stack, 1, depth) AS path, "
        "sum(seconds) AS total, sumIf(seconds, depth = length(stack)) AS own\nFROM (\n"
        "SELECT arrayPushFront(if(empty(names), ['[unknown]'], "
        "arrayFilter((name, part) -> part != %d, names, parts)), 'all') AS stack, seconds\n"
        "FROM (\n%s\n) WHERE kind IN (%s)\n"
        ") ARRAY JOIN arrayEnumerate(stack) AS depth GROUP BY path\n) ORDER BY path",
        scope->job ? ROLE_JOB : -1, stacks, kinds[kind]);
    free(stacks);
    return sql;
}
