#include "cluster/clickhouse/sql.h"

#include "base/number.h"
#include "query/store.h"

#define MAX_REPLY_BYTES ((size_t)(256 * MIB))

enum clickhouse_status sql_fetch(struct clickhouse *client, char *sql, struct buffer *reply,
                                 struct error *why)
{
    char *statement = alloc_format("%s FORMAT RowBinary", sql);
    enum clickhouse_status status =
        clickhouse_query(client, statement, MAX_REPLY_BYTES, reply, why);
    free(statement);
    free(sql);
    return status;
}

bool sql_check_reply(const struct clickhouse *client, const struct wire_input *in,
                     struct error *why)
{
    return !in->failed ||
           error_set(why, "the reply of ClickHouse at %s broke off, or is not as asked",
                     clickhouse_url(client));
}

void sql_quote(struct buffer *out, const char *text)
{
    buffer_append_byte(out, '\'');
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || *byte == '$' || *byte == '[' || *byte == '\'' || *byte == '\\')
            buffer_printf(out, "\\x%02X", *byte);
        else
            buffer_append_byte(out, *byte);
    }
    buffer_append_byte(out, '\'');
}

void sql_put_among(struct buffer *out, const char *column, const string_list *values)
{
    buffer_printf(out, "%s IN (", column);
    EACH (value, *values) {
        buffer_printf(out, "%s", value == values->items ? "" : ", ");
        sql_quote(out, *value);
    }
    buffer_append_byte(out, ')');
}

const char *sql_database(const struct sql_scope *scope)
{
    return scope->database ? scope->database : CLICKHOUSE_DATABASE;
}

void sql_put_and(struct buffer *out, const char *condition)
{
    if (condition)
        buffer_printf(out, " AND (%s)", condition);
}

/* An empty id, as when Grafana has no job to choose, is that of the node's own series. */
void sql_put_and_job(struct buffer *out, const struct sql_scope *scope)
{
    if (scope->job)
        buffer_printf(out,
                      " AND job != '' AND (job = %s OR job GLOBAL IN (SELECT recording FROM "
                      "`%s`.job_files WHERE job = %s))",
                      scope->job, sql_database(scope), scope->job);
}

void sql_put_times(struct buffer *out, const struct sql_scope *scope)
{
    buffer_printf(
        out, "WITH toInt64(%s) AS step_s, step_s + (step_s %% 60 = 0) * (60 - step_s) AS slot_s, ",
        scope->step ? scope->step : "0");
    if (scope->step && scope->widens)
        buffer_printf(out,
                      "intDiv(toInt64(%s), step_s) * step_s AS from_s, "
                      "intDiv(toInt64(%s) + step_s - 1, step_s) * step_s AS to_s",
                      scope->from, scope->to);
    else
        buffer_printf(out, "toInt64(%s) AS from_s, toInt64(%s) AS to_s", scope->from, scope->to);
}

void sql_put_keys(struct buffer *out, const struct measure *measure)
{
    for (size_t i = 0; i < measure->by.count; i++)
        buffer_printf(out, "k%zu, ", i);
}

static void put_step(struct buffer *out, const struct sql_scope *scope)
{
    sql_put_times(out, scope);
    buffer_printf(out, "\nSELECT toUInt32(%s) AS t, ",
                  scope->step ? "intDiv(toInt64(slot), step_s) * step_s" : "from_s");
}

static void put_weight(struct buffer *out, const struct measure *measure)
{
    for (size_t i = 0; i < measure_selection_count(measure); i++)
        buffer_printf(out, "%stoFloat64(%.17g)", i ? ", " : "[",
                      measure_selection(measure, i)->weight);
    buffer_printf(out, "][pick]");
}

/* A row for each series and step. */
static void put_series(struct buffer *out, const struct measure *measure,
                       const struct sql_scope *scope)
{
    put_step(out, scope);
    sql_put_keys(out, measure);
    buffer_printf(out, "pick <= %zu AS is_term, sum(seconds) AS span,\n", measure->terms.count);
    put_weight(out, measure);
    buffer_printf(out, " * (sum(amount) / span) AS mean\nFROM (\n");
    sql_put_slots(out, measure, scope);
    buffer_printf(out, "\n) GROUP BY ");
    sql_put_keys(out, measure);
    buffer_printf(out, "pick, series%s", scope->step ? ", t" : "");
}

static void put_from_series(struct buffer *out, const struct measure *measure,
                            const struct sql_scope *scope)
{
    static const char *const across[] = {
        [ACROSS_SUM] = "sumIf(mean, is_term)",
        [ACROSS_MEAN] = "sumIf(mean * span, is_term) / covered",
        [ACROSS_LEAST] = "minIf(mean, is_term)",
        [ACROSS_MOST] = "maxIf(mean, is_term)",
    };
    buffer_printf(out, "SELECT t, ");
    sql_put_keys(out, measure);
    buffer_printf(out, "%s%s * %.17g + %.17g AS value, sumIf(span, is_term) AS covered\nFROM (\n",
                  across[measure->across],
                  measure->divisors.count ? " / sumIf(mean, NOT is_term)" : "", measure->scale,
                  measure->offset);
    put_series(out, measure, scope);
}

/* A mean over time and series needs no mean of each series first. */
static void put_from_slots(struct buffer *out, const struct measure *measure,
                           const struct sql_scope *scope)
{
    put_step(out, scope);
    sql_put_keys(out, measure);
    buffer_printf(out, "sum(amount * ");
    put_weight(out, measure);
    buffer_printf(out, ") / covered * %.17g + %.17g AS value, sum(seconds) AS covered\nFROM (\n",
                  measure->scale, measure->offset);
    sql_put_slots(out, measure, scope);
}

char *sql_measure(const struct measure *measure, const struct sql_scope *scope)
{
    struct buffer out = {0};
    if (measure->across == ACROSS_MEAN && !measure->divisors.count)
        put_from_slots(&out, measure, scope);
    else
        put_from_series(&out, measure, scope);
    buffer_printf(&out, "\n) GROUP BY ");
    sql_put_keys(&out, measure);
    buffer_printf(&out, "t HAVING covered > 0 AND isFinite(value)");
    return out.bytes;
}
