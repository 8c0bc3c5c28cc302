#include "cluster/clickhouse/sql.h"

#include "base/number.h"

#define MAX_REPLY_BYTES ((size_t)(256 * MIB))

enum clickhouse_status sql_fetch(struct clickhouse *client, char *sql, struct buffer *reply,
                                 struct error *why)
{
    char *statement = alloc_format("%s FORMAT RowBinary", sql);
    struct clickhouse_request request = {.sql = statement, .limit_bytes = MAX_REPLY_BYTES};
    enum clickhouse_status status = clickhouse_send(client, &request, reply, why);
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

const char *sql_literal(const struct sql_scope *scope, const char *text)
{
    struct buffer out = {0};
    sql_quote(&out, text);
    return sql_keep(scope, out);
}

const char *sql_among(const struct sql_scope *scope, const char *column, const string_list *values)
{
    struct buffer out = {0};
    sql_put_among(&out, column, values);
    return sql_keep(scope, out);
}

void sql_add_item(struct buffer *list, const char *separator, const char *item)
{
    buffer_printf(list, "%s%s", list->length ? separator : "", item);
}

const char *sql_keep(const struct sql_scope *scope, struct buffer text)
{
    return text.bytes ? pool_keep(scope->pool, text.bytes) : "";
}

const char *sql_times(const struct sql_scope *scope)
{
    const char *range = SQL(scope,
                            scope->step && scope->widens
                                ? "intDiv(toInt64(%s), step_s) * step_s AS from_s, "
                                  "intDiv(toInt64(%s) + step_s - 1, step_s) * step_s AS to_s"
                                : "toInt64(%s) AS from_s, toInt64(%s) AS to_s",
                            scope->from, scope->to);
    return SQL(scope, "WITH toInt64(%s) AS step_s, if(step_s %% 60 = 0, 60, step_s) AS slot_s, %s",
               scope->step ? scope->step : "0", range);
}

const char *sql_and_hosts(const struct sql_scope *scope)
{
    return scope->hosts ? SQL(scope, " AND (%s)", scope->hosts) : "";
}

/* An empty id, as when Grafana has no job to choose, is that of the node's own series. */
const char *sql_and_job(const struct sql_scope *scope)
{
    return scope->job ? SQL(scope,
                            " AND job != '' AND (job = %s OR job GLOBAL IN (SELECT recording FROM "
                            "`%s`.job_files WHERE job = %s))",
                            scope->job, scope->database, scope->job)
                      : "";
}
