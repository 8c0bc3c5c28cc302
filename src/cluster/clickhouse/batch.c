#include "cluster/clickhouse/batch.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "base/number.h"

#define CHUNK_BYTES ((size_t)(16 * KIB))
#define MAX_PLAIN_BYTES ((size_t)(64 * MIB))
/* A row repeats the one before it, so a stream of 64 KiB packs as well as the usual 256. */
#define GZIP_WINDOW_BITS (16 + 13)
#define MEMORY_LEVEL 6

static void start_stream(struct batch_part *part)
{
    part->stream = alloc_zeroed(1, sizeof *part->stream);
    if (deflateInit2(part->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
}

static void pack(struct batch_part *part, int flush)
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
    *ARRAY_ADD(part->chunk_bytes) = part->plain.length;
    buffer_resize(&part->plain, 0);
}

struct buffer *batch_row(struct batch *batch, enum table_id table)
{
    struct batch_part *part = &batch->parts[table];
    if (!part->stream)
        start_stream(part);
    if (part->plain.length >= CHUNK_BYTES) {
        batch->plain_bytes += part->plain.length;
        pack(part, Z_NO_FLUSH);
    }
    return &part->plain;
}

void batch_note_time(struct batch *batch, int64_t second)
{
    int64_t day = second / SECONDS_PER_DAY;
    for (size_t i = batch->day_count; i-- > 0;)
        if (batch->days[i] == day)
            return;
    if (batch->day_count < BATCH_MAX_DAYS)
        batch->days[batch->day_count++] = day;
}

bool batch_is_full(const struct batch *batch)
{
    size_t packed_bytes = 0;
    for (size_t table = 0; table < TABLES; table++)
        packed_bytes =
            (size_t)max64((int64_t)packed_bytes, (int64_t)batch->parts[table].packed.length);
    return packed_bytes >= batch->limit_bytes || batch->plain_bytes >= MAX_PLAIN_BYTES ||
           batch->day_count == BATCH_MAX_DAYS;
}

static void end_stream(struct batch_part *part)
{
    if (part->stream)
        deflateEnd(part->stream);
    free(part->stream);
    part->stream = NULL;
    buffer_free(&part->plain);
}

static void clear_part(struct batch_part *part)
{
    end_stream(part);
    buffer_free(&part->packed);
    free(part->chunk_bytes.items);
    *part = (struct batch_part){0};
}

/* One table's rows on their way. */
struct insert {
    struct batch *batch;
    struct clickhouse *client;
    struct clickhouse_request request;
    struct error *why;
};

static void unpack_chunk(z_stream *stream, size_t bytes, struct buffer *out)
{
    stream->next_out = (Bytef *)buffer_reserve(out, bytes);
    stream->avail_out = (uInt)bytes;
    inflate(stream, Z_NO_FLUSH);
    buffer_resize(out, bytes);
}

static enum clickhouse_status send_part(struct insert *insert, struct batch_part *part);

// NOLINTNEXTLINE(misc-no-recursion): each piece has fewer chunks than its part
static enum clickhouse_status send_in_pieces(struct insert *insert, const struct batch_part *part)
{
    z_stream whole = {.next_in = (Bytef *)part->packed.bytes,
                      .avail_in = (uInt)part->packed.length};
    if (inflateInit2(&whole, GZIP_WINDOW_BITS) != Z_OK)
        abort();
    size_t chunks = part->chunk_bytes.count;
    size_t pieces = part->packed.length / insert->batch->largest_body_bytes + 1;
    size_t chunks_a_piece = (chunks + pieces - 1) / pieces;
    struct batch_part piece = {0};
    enum clickhouse_status status = CLICKHOUSE_DONE;
    for (size_t done = 1; done <= chunks && status == CLICKHOUSE_DONE; done++) {
        if (!piece.stream)
            start_stream(&piece);
        unpack_chunk(&whole, part->chunk_bytes.items[done - 1], &piece.plain);
        if (done % chunks_a_piece && done < chunks) {
            pack(&piece, Z_NO_FLUSH);
        } else {
            status = send_part(insert, &piece);
            clear_part(&piece);
        }
    }
    inflateEnd(&whole);
    return status;
}

// NOLINTNEXTLINE(misc-no-recursion): as above
static enum clickhouse_status send_part(struct insert *insert, struct batch_part *part)
{
    if (part->stream)
        pack(part, Z_FINISH);
    end_stream(part);
    size_t *largest_bytes = &insert->batch->largest_body_bytes;
    bool can_split = part->chunk_bytes.count > 1;
    if (can_split && *largest_bytes && part->packed.length > *largest_bytes)
        return send_in_pieces(insert, part);
    struct buffer reply = {0};
    insert->request.rows = buffer_text(&part->packed);
    enum clickhouse_status status =
        clickhouse_send(insert->client, &insert->request, &reply, insert->why);
    buffer_free(&reply);
    if (status != CLICKHOUSE_TOO_LARGE)
        return status;
    /* A proxy that refuses everything must not leave the bodies tiny once it is repaired. */
    *largest_bytes = can_split ? part->packed.length / 2 : 0;
    return can_split ? send_in_pieces(insert, part) : CLICKHOUSE_REFUSED;
}

/* Without the two waits, a Distributed table would only queue the rows, and so would async_insert,
 * which is on by default in recent releases. */
static const char *insert_settings(const struct schema *schema)
{
    if (!schema->is_modern)
        return "&insert_distributed_sync=1";
    return schema->has_many_writers
               ? "&insert_distributed_sync=1&wait_for_async_insert=1&async_insert=1"
               : "&insert_distributed_sync=1&wait_for_async_insert=1";
}

enum clickhouse_status batch_send(struct batch *batch, struct clickhouse *client,
                                  const struct schema *schema, struct error *why)
{
    for (size_t table = 0; table < TABLES; table++) {
        struct batch_part *part = &batch->parts[table];
        if (!part->stream && !part->packed.length)
            continue;
        struct buffer statement = {0};
        table_write_insert(&statement, &tables[table]);
        struct insert insert = {
            batch, client, {.sql = statement.bytes, .settings = insert_settings(schema)}, why};
        enum clickhouse_status status = send_part(&insert, part);
        buffer_free(&statement);
        if (status != CLICKHOUSE_DONE)
            return status;
        clear_part(part);
    }
    batch_clear(batch);
    return CLICKHOUSE_DONE;
}

void batch_clear(struct batch *batch)
{
    for (size_t table = 0; table < TABLES; table++)
        clear_part(&batch->parts[table]);
    *batch = (struct batch){.limit_bytes = batch->limit_bytes,
                            .largest_body_bytes = batch->largest_body_bytes};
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
