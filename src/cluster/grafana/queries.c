#include "cluster/grafana/queries.h"

#define HOST_IS_CHOSEN "host IN (${host:singlequote})"

struct sql_scope grafana_scope(const struct grafana_context *context)
{
    struct sql_scope scope = {.pool = context->pool,
                              .database = context->source.database,
                              .from = "toUInt32($__fromTime)",
                              .to = "toUInt32($__toTime)",
                              .hosts = HOST_IS_CHOSEN};
    if (context->place == GRAFANA_ON_HOST)
        scope.gpus = "$__conditionalAll(gpu IN (${gpu:singlequote}), $gpu)";
    if (context->place == GRAFANA_ON_JOB || context->place == GRAFANA_ON_FLEET)
        scope.hosts = "$__conditionalAll(" HOST_IS_CHOSEN ", $host)";
    /* Whole minutes, which the rollups hold. */
    if (context->place == GRAFANA_ON_FLEET) {
        scope.from = "intDiv(toUInt32($__fromTime), 60) * 60";
        scope.to = "intDiv(toUInt32($__toTime) + 59, 60) * 60";
        scope.has_whole_minutes = true;
    }
    if (context->place == GRAFANA_ON_JOB)
        scope.job = "${job:singlequote}";
    return scope;
}

struct sql_scope grafana_stepped_scope(const struct grafana_context *context)
{
    struct sql_scope scope = grafana_scope(context);
    scope.step = context->place == GRAFANA_ON_FLEET ? SQL_GRAFANA_MINUTES : SQL_GRAFANA_STEP;
    scope.widens = true;
    return scope;
}

/* Grafana draws a line through times that have no row, so a gap needs a row of its own. */
const char *grafana_chart_sql(const struct grafana_context *context, const char *rows,
                              const char *column)
{
    const char *step = grafana_stepped_scope(context).step;
    return SQL(
        context,
        "SELECT toDateTime(start + is_gap * (%s)) AS time, line, if(is_gap, NULL, mean) AS %s\n"
        "FROM (\n"
        "SELECT line, start, mean,\n"
        "  arrayJoin(range(toUInt8(1 + (following > start + greatest(%s, %d))))) AS is_gap\n"
        "FROM (\n"
        "SELECT line, arraySort(groupArray(t)) AS starts,\n"
        "  arrayPushBack(arrayPopFront(starts), 0) AS followers,\n"
        "  arraySort((mean, start) -> start, groupArray(value), groupArray(t)) AS means\n"
        "FROM (\n%s\n) GROUP BY line\n"
        ") ARRAY JOIN starts AS start, followers AS following, means AS mean\n"
        ") ORDER BY time, line",
        step, column, step, GRAFANA_JOINED_GAP_S, rows);
}

/* As in our own dashboard, a number after a name gets a word of its own: "node7 GPU 0". */
static const char *words_of_key(const struct sql_scope *scope, const struct measure *measure,
                                size_t place)
{
    const char *word = measure_word_for_number(measure->by.items[place]);
    if (!place || !*word)
        return SQL(scope, "k%zu", place);
    struct buffer has_name = {0};
    for (size_t i = 0; i < place; i++)
        sql_add_item(&has_name, " OR ", SQL(scope, "k%zu != ''", i));
    return SQL(scope, "if(match(k%zu, '^\\\\d+\\\\z') AND (%s), %s, ''), k%zu", place,
               sql_keep(scope, has_name), sql_literal(scope, word), place);
}

const char *grafana_lines_sql(const struct grafana_context *context, const struct measure *measure,
                              const char *column)
{
    struct sql_scope scope = grafana_stepped_scope(context);
    struct buffer words = {0};
    sql_quote(&words, measure->label);
    for (size_t i = 0; i < measure->by.count; i++)
        sql_add_item(&words, ", ", words_of_key(&scope, measure, i));
    const char *rows =
        SQL(context,
            "SELECT t, arrayStringConcat(arrayFilter(word -> word != '', [%s]), ' ') "
            "AS line, value FROM (\n%s\n)",
            sql_keep(&scope, words), sql_measure(measure, &scope));
    return grafana_chart_sql(context, rows, column);
}

const char *grafana_name_sql(const struct grafana_context *context, const char *column)
{
    return SQL(context,
               "replaceAll(replaceAll(replaceAll(%s, '\\x5c', '\\x5cx5c'), "
               "'\\x27', '\\x5cx27'), '\\x24', '\\x5cx24')",
               column);
}
