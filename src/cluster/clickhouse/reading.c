#include "cluster/clickhouse/reading.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cluster/clickhouse/schema.h"

static void take_scope(struct reading *reading, const struct scope *scope)
{
    snprintf(reading->from, sizeof reading->from, "%" PRId64, scope->from_s);
    snprintf(reading->to, sizeof reading->to, "%" PRId64, scope->to_s);
    snprintf(reading->step, sizeof reading->step, "%" PRId64, scope->step_s);
    if (scope->hosts.count)
        sql_put_among(&reading->hosts, "host", &scope->hosts);
    if (scope->gpus.count)
        sql_put_among(&reading->gpus, "gpu", &scope->gpus);
    if (scope->job)
        sql_quote(&reading->job, scope->job);
    reading->scope = (struct sql_scope){
        .from = reading->from,
        .to = reading->to,
        .step = scope->step_s ? reading->step : NULL,
        .has_whole_minutes = !(scope->from_s % 60 || scope->to_s % 60 || scope->step_s % 60),
        .hosts = reading->hosts.bytes,
        .gpus = reading->gpus.bytes,
        .job = reading->job.bytes};
}

bool reading_start(struct reading *reading, struct store *store, const struct scope *scope,
                   struct error *why)
{
    *reading = (struct reading){.store = (struct clickhouse_store *)store, .why = why};
    if (scope && !scope_check(scope, why))
        return false;
    if (scope)
        take_scope(reading, scope);
    reading->scope.database = clickhouse_database(reading->store->client);
    if (!reading->store->has_schema && !schema_check(reading->store->client, why))
        return false;
    reading->store->has_schema = true;
    return true;
}

bool reading_run(struct reading *reading, char *sql)
{
    enum clickhouse_status status =
        sql_fetch(reading->store->client, sql, &reading->reply, reading->why);
    reading->in = (struct wire_input){.rest = buffer_text(&reading->reply)};
    return status == CLICKHOUSE_DONE;
}

bool reading_has_row(const struct reading *reading)
{
    return reading->in.rest.length && !reading->in.failed;
}

bool reading_check(const struct reading *reading)
{
    return sql_check_reply(reading->store->client, &reading->in, reading->why);
}

void reading_free(struct reading *reading)
{
    buffer_free(&reading->hosts);
    buffer_free(&reading->gpus);
    buffer_free(&reading->job);
    buffer_free(&reading->reply);
}

double reading_real(struct reading *reading)
{
    uint64_t bits = wire_get_fixed(&reading->in, sizeof bits);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

char *reading_string(struct reading *reading)
{
    return text_make_printable(field_get_string(&reading->in));
}

json_t *reading_json(struct reading *reading)
{
    struct text text = field_get_text(&reading->in);
    return json_loadb(text.start, text.length, 0, NULL);
}
