/* The rows of `jobs` and `hosts`. */
#include <string.h>

#include "cluster/clickhouse/rows.h"
#include "query/levels.h"
#include "recording/wire.h"

static void put_json(struct buffer *row, const json_t *value, const char *otherwise)
{
    char *text = value ? json_dumps(value, JSON_COMPACT) : NULL;
    field_put_string(row, text ? text : otherwise);
    free(text);
}

void rows_put_job(const struct row_context *context, const json_t *job)
{
    struct buffer *row = batch_row(context->batch, TABLE_JOBS);
    bool has_ended = json_is_true(json_object_get(job, "ended"));
    field_put_string(row, context->origin.job);
    field_put_string(row, context->origin.host);
    wire_put_fixed(row, context->origin.source, 8);
    wire_put_fixed(row, 2 * (uint64_t)json_number_at(job, "samples") + has_ended, 8);
    for (const char *const *key = LABELS("run", "user", "name"); *key; key++)
        field_put_string(row, json_string_at(job, *key));
    for (const char *const *key = LABELS("start", "first", "last"); *key; key++)
        field_put_time(row, json_number_at(job, *key));
    buffer_append_byte(row, has_ended);
    for (const struct table_column *column = tables[TABLE_JOBS].columns; column->name; column++)
        if (strcmp(column->type, "Float64") == 0)
            field_put_real(row, json_number_at(job, column->name));

    const json_t *findings = json_object_get(job, "findings"), *finding;
    size_t index;
    wire_put_unsigned(row, json_array_size(findings));
    json_array_foreach (findings, index, finding)
        field_put_string(row, json_string_at(finding, "id"));
    put_json(row, job, "{}");
}

void rows_put_host(const struct row_context *context)
{
    const struct snapshot *snapshot = context->snapshot;
    const json_t *limits = level_meta(snapshot, LEVEL_SYSTEM);
    int64_t first_s = points_second_at(snapshot->first_start_epoch_us, snapshot->first_time_us);
    int64_t last_s = points_second_at(snapshot->start_epoch_us, snapshot->time_us);
    /* A time from a broken clock would stay the host's earliest or latest for good. */
    if (first_s < 0 || first_s > FIELD_LAST_SECOND || last_s < 0 || last_s > FIELD_LAST_SECOND)
        return;
    for (unsigned edge = 0; edge < (*context->origin.run ? 2U : 3U); edge++) {
        struct buffer *row = batch_row(context->batch, TABLE_HOSTS);
        field_put_string(row, context->origin.host);
        buffer_append_byte(row, edge);
        wire_put_fixed(row, edge ? last_s : FIELD_LAST_SECOND - first_s, 8);
        wire_put_fixed(row, first_s, 4);
        wire_put_fixed(row, last_s, 4);
        field_put_real(row, json_number_at(limits, "cpu_limit"));
        field_put_real(row, json_number_at(limits, "memory_limit_bytes"));
        put_json(row, json_object_get(snapshot->meta, "gpus"), "[]");
        put_json(row, json_object_get(snapshot->meta, "unavailable"), "{}");
    }
}
