/* Rows on their way to ClickHouse: RowBinary, compressed as they are added. */
#pragma once

#include "base/json.h"
#include "cluster/clickhouse/schema_settings.h"
#include "recording/wire.h"

/* Of the 100 that max_partitions_per_insert_block allows. */
#define BATCH_MAX_DAYS 50

/* Zero, but for `limit_bytes`, is an empty batch. */
struct batch {
    size_t limit_bytes; /* of one table, compressed; it is full from then on, but takes more */
    size_t largest_body_bytes; /* half of the latest that a proxy found too large, or 0 */
    struct batch_part {
        struct z_stream_s *stream; /* NULL before the first row, and once it is complete */
        struct buffer plain, packed;
        ARRAY(size_t) chunk_bytes; /* before they were packed; each chunk holds whole rows */
    } parts[TABLES];
    size_t plain_bytes;
    int64_t days[BATCH_MAX_DAYS]; /* on which its rows fall */
    size_t day_count;
};

/* Where to append a row's fields. It lasts until the batch is next used. */
struct buffer *batch_row(struct batch *batch, enum table_id table);
/* Tells of a row's time: a server refuses an insert that spans too many partitions. */
void batch_note_time(struct batch *batch, int64_t second);
bool batch_is_full(const struct batch *batch);
/* Empties it. Rows that are too large for a proxy go in several requests. After a failure, it takes
 * no more rows: send it again, or clear it. */
enum clickhouse_status batch_send(struct batch *batch, struct clickhouse *client,
                                  const struct schema *schema, struct error *why);
void batch_clear(struct batch *batch);

/* The fields that recording/wire.h lacks. Its wire_put_fixed writes integers and DateTime, and its
 * wire_put_unsigned the length of an array. */
void field_put_string(struct buffer *row, const char *string);
/* `otherwise` stands for NULL. */
void field_put_json(struct buffer *row, const json_t *value, const char *otherwise);
/* An Array(String) of the strings in an array, or of their members with this key. */
void field_put_strings(struct buffer *row, const json_t *values, const char *key);
/* It points into the input. */
struct text field_get_text(struct wire_input *in);
/* The caller frees it. */
char *field_get_string(struct wire_input *in);

/* The last second that a DateTime holds in every release. */
#define FIELD_LAST_SECOND INT64_C(4291747199)
/* The nearest DateTime. */
void field_put_time(struct buffer *row, double epoch_s);
