#include "cluster/clickhouse/sql_job_list.h"

#include <inttypes.h>
#include <string.h>

static const char *const facet_columns[JOB_FACETS] = {
    [FACET_USER] = "user",   [FACET_ACCOUNT] = "account",     [FACET_PARTITION] = "`partition`",
    [FACET_STATE] = "state", [FACET_FINDING] = "finding_ids", [FACET_ARRAY] = "array_id"};

static const char *is_running(const struct sql_job_list *list)
{
    return SQL(list->scope, "(toUInt32(running_until) > %" PRId64 ")", list->now_s);
}

static const char *facet_string(const struct sql_job_list *list, enum job_facet facet)
{
    return facet == FACET_STATE
               ? SQL(list->scope, "if(%s, '" JOB_FACET_RUNNING "', state)", is_running(list))
               : facet_columns[facet];
}

static const char *facet_condition(const struct sql_job_list *list, enum job_facet facet)
{
    const char *wanted = list->query->wanted[facet], *literal = sql_literal(list->scope, wanted);
    if (facet == FACET_STATE)
        return strcmp(wanted, JOB_FACET_RUNNING) == 0
                   ? is_running(list)
                   : SQL(list->scope, "state = %s AND NOT %s", literal, is_running(list));
    if (facet != FACET_FINDING || !*wanted)
        return SQL(list->scope, "%s = %s", facet_columns[facet], literal);
    return strchr(wanted, ' ') ? "0"
                               : SQL(list->scope, "position(concat(' ', finding_ids, ' '), %s) > 0",
                                     sql_literal(list->scope, SQL(list->scope, " %s ", wanted)));
}

static const char *and_filters(const struct sql_job_list *list)
{
    struct buffer sql = {0};
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        if (list->query->wanted[facet])
            buffer_printf(&sql, " AND %s", facet_condition(list, facet));
    if (list->query->needs_single_user)
        buffer_printf(&sql, " AND has_several_users = 0");
    return sql_keep(list->scope, sql);
}

/* Only `job_files` knows when a job was on which host, and the ids of its recordings. */
static const char *has_file_in_scope(const struct sql_scope *scope)
{
    const char *and_job =
        scope->job ? SQL(scope, " AND (job = %s OR recording = %s)", scope->job, scope->job) : "";
    return SQL(scope,
               "job GLOBAL IN (SELECT job FROM job_files WHERE toUInt32(first) < %s AND "
               "toUInt32(last) >= %s%s%s)",
               scope->to, scope->from, sql_and_hosts(scope), and_job);
}

static const char *overlaps_range(const struct sql_scope *scope)
{
    return SQL(scope, "recorded_to >= %s AND recorded_from < %s", scope->from, scope->to);
}

const char *sql_job_id_range(const struct sql_job_list *list)
{
    return SQL(list->scope, "SELECT min(job), max(job) FROM job_totals PREWHERE %s",
               overlaps_range(list->scope));
}

/* A condition on the key, which the server can apply before FINAL. */
static const char *may_pass(const struct sql_job_list *list)
{
    const struct sql_scope *scope = list->scope;
    return list->least_id
               ? SQL(scope, "job >= %s AND job <= %s", sql_literal(scope, list->least_id),
                     sql_literal(scope, list->most_id))
               : "1";
}

/* A FROM clause with the jobs that pass, to which conditions can be added. PREWHERE comes before
 * FINAL, so it may refuse a job's latest row only if it refuses the earlier ones too. That holds,
 * since a job's recorded time only widens. */
static const char *from_jobs(const struct sql_job_list *list)
{
    const struct sql_scope *scope = list->scope;
    if (scope->job || scope->hosts)
        return SQL(scope, "FROM job_totals FINAL WHERE %s%s", has_file_in_scope(scope),
                   and_filters(list));
    return SQL(
        scope,
        "FROM job_totals FINAL PREWHERE %s\nWHERE %s AND NOT arrayExists((t, n) -> n %% 2 = 1 "
        "AND t < %s AND gaps[n + 1] >= %s, gaps, arrayEnumerate(gaps))%s",
        overlaps_range(scope), may_pass(list), scope->from, scope->to, and_filters(list));
}

const char *sql_job_count(const struct sql_job_list *list)
{
    return SQL(list->scope, "SELECT count() %s", from_jobs(list));
}

const char *sql_job_choices(const struct sql_job_list *list)
{
    struct buffer keys = {0}, strings = {0};
    for (enum job_facet facet = 0; facet < FACET_ARRAY; facet++) {
        sql_add_item(&keys, ", ", facet_columns[facet]);
        sql_add_item(&strings, ", ",
                     facet == FACET_STATE
                         ? "if(runs, '" JOB_FACET_RUNNING "', CAST(state AS String))"
                         : SQL(list->scope, "CAST(%s AS String)", facet_columns[facet]));
    }
    const char *columns = sql_keep(list->scope, keys);
    return SQL(list->scope,
               "SELECT toUInt8(place - 1) AS facet, value, sum(jobs) FROM (\n"
               "SELECT [%s] AS strings, jobs FROM (\n"
               "SELECT %s, %s AS runs, count() AS jobs %s\nGROUP BY %s, runs\n)\n) ARRAY JOIN "
               "strings AS value, arrayEnumerate(strings) AS place GROUP BY facet, value",
               sql_keep(list->scope, strings), columns, is_running(list), from_jobs(list), columns);
}

/* The weights are written for C, with `row->` before each figure. */
static const char *weight_of(const struct sql_scope *scope, const char *in_c)
{
    struct buffer sql = {0};
    for (struct text rest = text_of(in_c), word; (word = text_word(&rest)).length;) {
        text_skip_prefix(&word, "row->");
        buffer_printf(&sql, "%s%.*s", sql.length ? " " : "(", (int)word.length, word.start);
    }
    buffer_append_byte(&sql, ')');
    return sql_keep(scope, sql);
}

/* As job_group_sum_add. A sum of nothing but NaN is 0 / 0. */
static const char *totals(const struct sql_scope *scope)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "count()");
#define X(key)                                                                                     \
    buffer_printf(&sql, ", sumIf(%1$s, NOT isNaN(%1$s)) / max(NOT isNaN(%1$s)) AS all_%1$s", #key);
    JOB_GROUP_SUMS(X)
#undef X
#define X(key, weight)                                                                             \
    buffer_printf(&sql,                                                                            \
                  ",\nsumIf(%1$s * %2$s, NOT isNaN(%1$s * %2$s)) / "                               \
                  "sumIf(%2$s, NOT isNaN(%1$s * %2$s))",                                           \
                  #key, weight_of(scope, #weight));
    JOB_GROUP_MEANS(X)
#undef X
    buffer_printf(&sql, ",\nargMinIf(main_finding, (-waste, job), main_finding != ''), "
                        "max(waste_is_upper_bound)");
    return sql_keep(scope, sql);
}

const char *sql_job_groups(const struct sql_job_list *list)
{
    enum job_facet by = list->query->by;
    return SQL(list->scope,
               "SELECT %s AS key, %s\n%s\nGROUP BY key ORDER BY all_waste DESC, key LIMIT %zu",
               by == FACET_FINDING ? "arrayJoin(splitByChar(' ', finding_ids))"
                                   : facet_string(list, by),
               totals(list->scope), from_jobs(list), list->query->most_groups);
}

const char *sql_job_ids(const struct sql_job_list *list)
{
    return SQL(list->scope, "SELECT job, waste %s%s\nORDER BY waste DESC, job LIMIT %zu",
               from_jobs(list), list->query->folds_arrays ? " AND array_id = ''" : "",
               list->query->most_rows);
}

const char *sql_job_arrays(const struct sql_job_list *list)
{
    return SQL(list->scope,
               "SELECT array_id, %s, argMin(job, (-waste, job)) AS task,\n"
               "maxIf(memory_peak_bytes, NOT isNaN(memory_peak_bytes)) / "
               "max(NOT isNaN(memory_peak_bytes)),\n"
               "arrayDistinct(groupArray(%s) AS task_states) AS states, "
               "arrayMap(one -> toUInt64(countEqual(task_states, one)), states)\n%s AND "
               "array_id != ''\nGROUP BY array_id ORDER BY all_waste DESC, task LIMIT %zu",
               totals(list->scope), facet_string(list, FACET_STATE), from_jobs(list),
               list->query->most_rows);
}

const char *sql_job_listings(const struct sql_job_list *list, const string_list *ids)
{
    return SQL(list->scope, "SELECT job, json, %s FROM job_totals FINAL WHERE %s%s",
               list->scope->job ? "details" : "''", sql_among(list->scope, "job", ids),
               and_filters(list));
}
