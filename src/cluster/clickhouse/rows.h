/* The parts of a row source: each turns one side of a recording into rows, in tables.c's order. */
#pragma once

#include "cluster/clickhouse/batch.h"
#include "job/file.h"
#include "query/points.h"

/* Up to where a recording has given its rows. */
struct row_position {
    int64_t second; /* points before this one */
    int64_t stacks_offset;
};

#define ROW_POSITION_START ((struct row_position){INT64_MIN, 0})

struct row_counts {
    uint64_t points;
    uint64_t expired;  /* left out of `samples`, since the database would drop them at once */
    uint64_t timeless; /* left out, since no DateTime holds their time */
};

enum rows_status {
    ROWS_AT_END,
    ROWS_BATCH_FULL,
    ROWS_FAILED, /* the file cannot be read; the rows so far are sound */
};

/* What they share. */
struct row_context {
    char *path;
    const struct snapshot *snapshot;
    struct origin origin;
    struct batch *batch;
    int64_t kept_from_s[RETENTIONS];
    struct row_position sent_before; /* what lies before it is read, but gives no rows */
    int64_t stacks_offset;           /* up to which they have been read */
    struct row_counts counts;
};

/* Samples and rollups. Zero, but for `points`, is the state before the first sample. */
struct point_rows {
    struct points *points;
    point_list waiting;
    ARRAY(struct rollup) rollups; /* the latest minute of each series */
    ARRAY(uint32_t) hours;        /* in which it has written minutes, but no mark yet */
    second_span_list taken;
    ARRAY(struct point) gathered; /* of each series, its points in the latest of those spans */
};

void point_rows_add(struct point_rows *rows, struct row_context *context);
/* Writes all that is waiting, and the minutes that are not over as far as they go. */
void point_rows_flush(struct point_rows *rows, struct row_context *context, bool is_end);
void point_rows_free(struct point_rows *rows);
/* One of `stale_hours`. */
void rows_put_mark(struct batch *batch, const char *host, int64_t hour_s, uint64_t token,
                   int64_t marks);

/* Stacks and profile. */
struct stack_rows;

/* NULL on failure. */
struct stack_rows *stack_rows_open(struct row_context *context, struct error *why);
/* Reads on, and writes all that it has read. */
enum rows_status stack_rows_read(struct stack_rows *rows, struct error *why);
void stack_rows_close(struct stack_rows *rows);

/* The table `recordings`. Zero is the state before the first block, so a file that is opened again
 * is sent again. */
struct block_rows {
    int64_t sent;
    int64_t end; /* of a notebook's file, how far `patches` reach; else 0 */
    ARRAY(struct block_patch) patches;
};

/* Writes the blocks that the file has gained. */
enum rows_status block_rows_read(struct block_rows *rows, struct row_context *context,
                                 struct error *why);
void block_rows_free(struct block_rows *rows);

/* Those of `job_files` and `jobs`. */
void rows_put_job(struct batch *batch, const struct job_file *file, const json_t *thresholds);
void rows_put_host(const struct row_context *context);
