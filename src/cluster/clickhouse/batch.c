#include "cluster/clickhouse/batch.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "base/number.h"

#define CHUNK_BYTES ((size_t)(16 * KIB))
#define MAX_PLAIN_BYTES ((size_t)(64 * MIB))
/* Of the 100 that max_partitions_per_insert_block allows. */
#define MAX_DAYS 50
/* A row repeats the one before it, so a stream of 64 KiB packs as well as the usual 256. */
#define GZIP_WINDOW_BITS (16 + 13)
#define MEMORY_LEVEL 6

static void pack(struct batch *batch, struct batch_part *part, int flush)
{
    z_stream *stream = part->stream;
    stream->next_in = (Bytef *)part->plain.bytes;
    stream->avail_in = (uInt)part->plain.length;
    do {
        stream->next_out = (Bytef *)buffer_reserve(&part->packed, CHUNK_BYTES);
        stream->avail_out = CHUNK_BYTES;
        deflate(stream, flush);
        buffer_resize(&part->packed, part->packed.length + CHUNK_BYTES - stream->avail_out);
    } while (!stream->avail_out);
    batch->plain_bytes += part->plain.length;
    buffer_resize(&part->plain, 0);
}

struct buffer *batch_row(struct batch *batch, enum table_id table)
{
    struct batch_part *part = &batch->parts[table];
    if (!part->stream) {
        part->stream = alloc_zeroed(1, sizeof *part->stream);
        if (deflateInit2(part->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            abort();
    }
    if (part->plain.length >= CHUNK_BYTES)
        pack(batch, part, Z_NO_FLUSH);
    return &part->plain;
}

void batch_note_time(struct batch *batch, int64_t second)
{
    batch->days += second / SECONDS_PER_DAY != batch->day;
    batch->day = second / SECONDS_PER_DAY;
}

bool batch_is_full(const struct batch *batch)
{
    size_t packed_bytes = 0;
    for (size_t table = 0; table < TABLES; table++)
        packed_bytes += batch->parts[table].packed.length;
    return packed_bytes >= batch->limit_bytes || batch->plain_bytes >= MAX_PLAIN_BYTES ||
           batch->days >= MAX_DAYS;
}

static void end_stream(struct batch_part *part)
{
    if (part->stream)
        deflateEnd(part->stream);
    free(part->stream);
    part->stream = NULL;
    buffer_free(&part->plain);
}

enum clickhouse_status batch_send(struct batch *batch, struct clickhouse *client,
                                  const struct schema *schema, struct error *why)
{
    for (size_t table = 0; table < TABLES; table++) {
        struct batch_part *part = &batch->parts[table];
        if (part->stream)
            pack(batch, part, Z_FINISH);
        end_stream(part);
        if (!part->packed.length)
            continue;
        struct buffer statement = {0}, reply = {0};
        table_write_insert(&statement, &tables[table]);
        /* Without these, a Distributed table would only queue the rows, and so would async_insert.
         */
        const char *settings = schema->is_modern
                                   ? "&insert_distributed_sync=1&wait_for_async_insert=1"
                                   : "&insert_distributed_sync=1";
        struct clickhouse_request request = {
            .sql = statement.bytes, .rows = buffer_text(&part->packed), .settings = settings};
        enum clickhouse_status status = clickhouse_send(client, &request, &reply, why);
        buffer_free(&statement);
        buffer_free(&reply);
        if (status != CLICKHOUSE_DONE)
            return status;
        buffer_free(&part->packed);
    }
    batch_clear(batch);
    return CLICKHOUSE_DONE;
}

void batch_clear(struct batch *batch)
{
    for (size_t table = 0; table < TABLES; table++) {
        end_stream(&batch->parts[table]);
        buffer_free(&batch->parts[table].packed);
    }
    *batch = (struct batch){.limit_bytes = batch->limit_bytes};
}

void field_put_string(struct buffer *row, const char *string)
{
    size_t length = string ? strlen(string) : 0;
    wire_put_unsigned(row, length);
    buffer_append(row, string, length);
}

void field_put_json(struct buffer *row, const json_t *value, const char *otherwise)
{
    char *text = json_dumps(value, JSON_COMPACT);
    field_put_string(row, text ? text : otherwise);
    free(text);
}

void field_put_strings(struct buffer *row, const json_t *values, const char *key)
{
    wire_put_unsigned(row, json_array_size(values));
    for (size_t i = 0; i < json_array_size(values); i++)
        field_put_string(row, key ? json_string_at(json_array_get(values, i), key)
                                  : json_string_value(json_array_get(values, i)));
}

struct text field_get_text(struct wire_input *in)
{
    size_t length = wire_get_unsigned(in);
    const unsigned char *bytes = wire_get_bytes(in, length);
    return bytes ? (struct text){(const char *)bytes, length} : text_of("");
}

char *field_get_string(struct wire_input *in)
{
    struct text text = field_get_text(in);
    return alloc_format("%.*s", (int)text.length, text.start);
}

void field_put_time(struct buffer *row, double epoch_s)
{
    wire_put_fixed(row, (uint64_t)fmin(fmax(epoch_s, 0), (double)FIELD_LAST_SECOND), 4);
}
