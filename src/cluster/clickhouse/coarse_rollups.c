#include "cluster/clickhouse/coarse_rollups.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "cluster/clickhouse/rows.h"
#include "cluster/clickhouse/sql_series.h"
#include "cluster/clickhouse/stale_hours.h"

/* So many hours of hosts are listed at a time: by `push`, and by an agent. */
#define MANY_HOURS 1000
#define FEW_HOURS 8
/* One statement takes no more: it needs some 300 bytes of the server's memory for each row, and a
 * host's name is in its text several times. */
#define ROWS_AT_ONCE 2000000
#define NAME_BYTES_AT_ONCE 12000

#define IS_OVER "ts <= now() - 3600"
/* Its own agent has had a quarter of an hour. */
#define IS_OVERDUE "ts <= now() - 4500"

/* One host's stale hour. It points into the server's reply. */
struct hour {
    int64_t start_s;
    const char *host;
    size_t token_count;
    struct wire_input tokens, marks;
    uint64_t rows; /* in `rollups` */
    bool has_instances;
};

typedef ARRAY(struct hour) hour_list;

struct renewal {
    struct clickhouse *client;
    const struct schema *schema;
    struct pool pool;
    struct sql_scope scope;
    struct buffer listing;
    hour_list hours;
    struct error *why;
};

static struct wire_input get_numbers(struct wire_input *in, size_t *count)
{
    *count = (uint32_t)wire_get_unsigned(in);
    const char *bytes = (const char *)wire_get_bytes(in, *count * sizeof(uint64_t));
    return (struct wire_input){.rest = {bytes, bytes ? *count * sizeof(uint64_t) : 0}};
}

/* `choice` is what follows the grouping by hour and host. */
static enum clickhouse_status list_hours(struct renewal *own, const char *choice)
{
    char *sql = alloc_format(
        "SELECT ts, host, groupArray(token), groupArray(balance) FROM (\n"
        "SELECT ts, host, token, sum(marks) AS balance FROM stale_hours WHERE token != %d "
        "OR " IS_OVERDUE " GROUP BY ts, host, token HAVING balance != 0\n) GROUP BY ts, host %s",
        STALE_TOKEN_OF_UPGRADE, choice);
    enum clickhouse_status status = sql_fetch(own->client, sql, &own->listing, own->why);
    struct wire_input in = {.rest = buffer_text(&own->listing)};
    while (status == CLICKHOUSE_DONE && in.rest.length && !in.failed) {
        struct hour *hour = ARRAY_ADD(own->hours);
        *hour = (struct hour){.start_s = (int64_t)wire_get_fixed(&in, 4)};
        hour->host = pool_keep(&own->pool, field_get_string(&in));
        hour->tokens = get_numbers(&in, &hour->token_count);
        hour->marks = get_numbers(&in, &hour->token_count);
    }
    return status != CLICKHOUSE_DONE || sql_check_reply(own->client, &in, own->why)
               ? status
               : CLICKHOUSE_UNAVAILABLE;
}

/* For the rows in the hours, each widened to its span. The first conditions are for the index. */
static const char *is_in_hours(const struct renewal *own, hour_list hours, int64_t span_s)
{
    int64_t first = INT64_MAX, last = 0;
    string_list hosts = {0};
    struct buffer pairs = {0};
    EACH (hour, hours) {
        first = min64(first, hour->start_s / span_s);
        last = max64(last, hour->start_s / span_s);
        if (!string_list_has(&hosts, hour->host))
            *ARRAY_ADD(hosts) = (char *)hour->host;
        sql_add_item(&pairs, ", ",
                     sql_literal(&own->scope, SQL(&own->scope, "%" PRId64 " %s",
                                                  hour->start_s / span_s, hour->host)));
    }
    const char *condition =
        SQL(&own->scope, "ts >= toDateTime(%" PRId64 ") AND ts <= toDateTime(%" PRId64 ") AND %s",
            first * span_s, min64((last + 1) * span_s - 1, UINT32_MAX),
            sql_among(&own->scope, "host", &hosts));
    const char *listed = sql_keep(&own->scope, pairs);
    free(hosts.items);
    return first == last ? condition
                         : SQL(&own->scope,
                               "%s AND concat(toString(intDiv(toUInt32(ts), %" PRId64
                               ")), ' ', host) IN (%s)",
                               condition, span_s, listed);
}

static enum clickhouse_status count_rows(struct renewal *own, hour_list hours)
{
    struct buffer reply = {0};
    char *sql =
        alloc_format("SELECT " TABLE_HOUR
                     " AS hour, host, count(), max(position(labels, '" MEASURE_INSTANCE_PREFIX
                     "') > 0) FROM rollups WHERE %s GROUP BY hour, host",
                     is_in_hours(own, hours, SECONDS_PER_HOUR));
    enum clickhouse_status status = sql_fetch(own->client, sql, &reply, own->why);
    struct wire_input in = {.rest = buffer_text(&reply)};
    while (status == CLICKHOUSE_DONE && in.rest.length && !in.failed) {
        int64_t start_s = (int64_t)wire_get_fixed(&in, 4);
        struct text host = field_get_text(&in);
        uint64_t rows = wire_get_fixed(&in, sizeof rows);
        bool has_instances = wire_get_fixed(&in, 1);
        struct hour *found =
            ARRAY_FIND(hour, hours, hour->start_s == start_s && text_equals(host, hour->host));
        if (found) {
            found->rows = rows;
            found->has_instances = has_instances;
        }
    }
    buffer_free(&reply);
    return status;
}

static enum clickhouse_status make(struct renewal *own, hour_list hours, size_t level,
                                   bool is_of_boards)
{
    const char *condition = is_in_hours(own, hours, max64(coarse_spans_s[level], SECONDS_PER_HOUR));
    struct clickhouse_request request = {
        .sql = sql_make_coarse(&own->scope, level, is_of_boards, condition),
        .limit_bytes = (size_t)MIB,
        .settings = "&insert_distributed_sync=1"};
    struct buffer reply = {0};
    enum clickhouse_status status = clickhouse_send(own->client, &request, &reply, own->why);
    buffer_free(&reply);
    return status;
}

static enum clickhouse_status renew_hours(struct renewal *own, hour_list hours)
{
    enum clickhouse_status status =
        ARRAY_FIND(hour, hours, hour->has_instances) ? make(own, hours, 0, true) : CLICKHOUSE_DONE;
    for (size_t level = 0; status == CLICKHOUSE_DONE && level < COARSE_SPANS; level++)
        status = make(own, hours, level, false);
    if (status != CLICKHOUSE_DONE)
        return status;
    struct batch batch = {0};
    EACH (hour, hours) {
        for (size_t i = 0; i < hour->token_count; i++) {
            uint64_t token = wire_get_fixed(&hour->tokens, sizeof token);
            rows_put_mark(&batch, hour->host, hour->start_s, token,
                          (int64_t)-wire_get_fixed(&hour->marks, sizeof(int64_t)));
        }
    }
    status = batch_send(&batch, own->client, own->schema, own->why);
    batch_clear(&batch);
    return status;
}

/* Takes as many from the front of `rest` as one statement may have, and at least one. */
static hour_list take_hours(hour_list *rest)
{
    hour_list taken = {rest->items, 0, 0};
    uint64_t rows = 0, name_bytes = 0, days = 0;
    EACH (hour, *rest) {
        rows += hour->rows;
        name_bytes += strlen(hour->host);
        days +=
            !taken.count || hour->start_s / SECONDS_PER_DAY != hour[-1].start_s / SECONDS_PER_DAY;
        if (taken.count &&
            (rows > ROWS_AT_ONCE || name_bytes > NAME_BYTES_AT_ONCE || days > BATCH_MAX_DAYS))
            break;
        taken.count++;
    }
    rest->items += taken.count;
    rest->count -= taken.count;
    return taken;
}

static enum clickhouse_status renew_listed(struct renewal *own)
{
    enum clickhouse_status status = CLICKHOUSE_DONE;
    for (hour_list rest = own->hours; status == CLICKHOUSE_DONE && rest.count;)
        status = count_rows(own, take_hours(&rest));
    for (hour_list rest = own->hours; status == CLICKHOUSE_DONE && rest.count;)
        status = renew_hours(own, take_hours(&rest));
    return status;
}

static enum clickhouse_status renew(struct clickhouse *client, const struct schema *schema,
                                    const char *choice, size_t at_once, int64_t deadline_ns,
                                    struct error *why)
{
    enum clickhouse_status status;
    bool has_more;
    do {
        struct renewal own = {client, schema, .why = why};
        own.scope.pool = &own.pool;
        status = list_hours(&own, SQL(&own.scope, "%s LIMIT %zu", choice, at_once));
        if (status == CLICKHOUSE_DONE)
            status = renew_listed(&own);
        has_more = own.hours.count == at_once;
        free(own.hours.items);
        buffer_free(&own.listing);
        pool_free(&own.pool);
    } while (status == CLICKHOUSE_DONE && has_more && clock_now_ns() < deadline_ns);
    return status;
}

/* The latest come first, since they are looked at most. Agents keep marking the present hour. */
enum clickhouse_status coarse_rollups_renew(struct clickhouse *client, const struct schema *schema,
                                            bool of_all, struct error *why)
{
    char *choice =
        alloc_format("HAVING max(bitShiftRight(token, 32) = %" PRIu32 ")%s ORDER BY ts DESC, host",
                     stale_hours_writer(), of_all ? " OR " IS_OVER " OR ts > now()" : "");
    enum clickhouse_status status = renew(client, schema, choice, MANY_HOURS, INT64_MAX, why);
    free(choice);
    return status;
}

/* Others' hours are picked at random, so that agents seldom take the same. */
enum clickhouse_status coarse_rollups_renew_due(struct clickhouse *client,
                                                const struct schema *schema, const char *host,
                                                int64_t deadline_ns, struct error *why)
{
    struct buffer name = {0};
    sql_quote(&name, host);
    char *choice = alloc_format("HAVING host = %s AND " IS_OVER " OR " IS_OVERDUE
                                " ORDER BY host != %s, rand()",
                                name.bytes, name.bytes);
    enum clickhouse_status status = renew(client, schema, choice, FEW_HOURS, deadline_ns, why);
    free(choice);
    buffer_free(&name);
    return status;
}
