/* The tables, and the statements that make them. docs/clickhouse.md describes their columns. */
#pragma once

#include "base/buffer.h"

#define SCHEMA_VERSION 4
#define SECONDS_PER_HOUR 3600
#define SECONDS_PER_DAY 86400
/* An agent sends a growing file's last block again at each flush, so blocks are small. */
#define RECORDING_BLOCK_BYTES 4096

/* Of the rows of `coarse_rollups`. Each divides the next, and the longer steps of charts. */
#define COARSE_SPANS 3
extern const int coarse_spans_s[COARSE_SPANS];
/* With this first in a key, an hour of all hosts is read without the rest of its day. */
#define TABLE_HOUR "toStartOfHour(ts, 'UTC')"

/* In the order of sending, so that a row comes after those that it refers to. */
enum table_id {
    TABLE_SAMPLES,
    TABLE_ROLLUPS,
    TABLE_STALE_HOURS,
    TABLE_COARSE_ROLLUPS,
    TABLE_STACKS,
    TABLE_PROFILE,
    TABLE_RECORDINGS,
    TABLE_JOB_FILES,
    TABLE_JOB_TOTALS,
    TABLE_JOBS,
    TABLE_HOSTS,
    TABLES,
};

enum retention {
    RETENTION_OF_SAMPLES,
    RETENTION_OF_ROLLUPS,
    RETENTIONS,
    KEPT_FOR_GOOD = RETENTIONS, /* the others have a partition for each day of `ts` */
};

enum column_packing {
    PACK_PLAIN,
    PACK_REPEATED, /* a string with few values */
    PACK_RISING,
};

struct table_column {
    const char *name, *type;
    enum column_packing packing;
};

struct table {
    const char *name;
    const struct table_column *columns; /* ends with a NULL name */
    const char *key;
    const char *version;   /* of rows with one key, the highest stays; "" for the latest */
    const char *shard_key; /* of columns in `key`, so that a row always goes to the same shard */
    enum retention retention;
    bool adds_up;     /* rows with one key are added up, and none replaces another */
    int granule_rows; /* a query that wants one row reads so many */
    bool has_figures; /* each figure that is IN_LIST follows its columns, as a Float64 */
};

extern const struct table tables[TABLES];

/* Its figures too. After the last, the name is NULL. */
struct table_column table_column(const struct table *table, size_t place);

/* The suffix of the table that holds a shard's rows. */
#define TABLE_LOCAL_SUFFIX "_local"
/* An agent never sends again what the server has confirmed, so that must outlast a power cut. */
#define TABLE_SYNC_SETTINGS "fsync_after_insert = 1, fsync_part_directory = 1"

/* These append a statement. `is_modern` allows codecs, and `suffix` may be "". */
void table_write_create(struct buffer *sql, const struct table *table, const char *suffix,
                        bool is_modern);
void table_write_add_column(struct buffer *sql, const struct table *table, const char *suffix,
                            struct table_column column);
void table_write_distributed(struct buffer *sql, const struct table *table, const char *database,
                             const char *cluster);
void table_write_insert(struct buffer *sql, const struct table *table);
