/* The tables, and the statements that make them. docs/clickhouse.md describes their columns. */
#pragma once

#include "base/buffer.h"

#define SCHEMA_VERSION 3
#define SECONDS_PER_DAY 86400

/* In the order of sending, so that a row comes after those that it refers to. */
enum table_id {
    TABLE_SAMPLES,
    TABLE_ROLLUPS,
    TABLE_STACKS,
    TABLE_PROFILE,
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
    int since_version;
};

extern const struct table tables[TABLES];

/* The suffix of the table that holds a shard's rows. */
#define TABLE_LOCAL_SUFFIX "_local"

/* These append a statement. `is_modern` allows codecs, and `suffix` may be "". */
void table_write_create(struct buffer *sql, const struct table *table, const char *suffix,
                        bool is_modern);
void table_write_distributed(struct buffer *sql, const struct table *table, const char *database,
                             const char *cluster);
void table_write_insert(struct buffer *sql, const struct table *table);
