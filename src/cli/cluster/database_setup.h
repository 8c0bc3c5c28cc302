/* The options with which agent and push set the database up. */
#pragma once

#include "cli/cluster/database.h"
#include "cluster/clickhouse/schema.h"

enum setup_option {
    SETUP_RETENTION = 0x1100,
    SETUP_ROLLUP_RETENTION,
    SETUP_CLUSTER,
    SETUP_SHARD,
};

// clang-format off
#define SETUP_OPTIONS DATABASE_OPTIONS, \
    {"retention", required_argument, NULL, SETUP_RETENTION}, \
    {"rollup-retention", required_argument, NULL, SETUP_ROLLUP_RETENTION}, \
    {"cluster", required_argument, NULL, SETUP_CLUSTER}, \
    {"shard", required_argument, NULL, SETUP_SHARD}

#define SETUP_HELP DATABASE_HELP \
    "      --retention DAYS|forever         from now on, keep samples and stacks for so long\n" \
    "      --rollup-retention DAYS|forever  the same for the one-minute rollups\n" \
    "      --cluster NAME                   shard a new database over this cluster\n" \
    "      --shard URL                      another of its servers, to set up too; repeatable\n"
// clang-format on

/* Starts as zero. */
struct database_setup {
    struct database database;
    ARRAY(const char *) shard_urls;
    struct schema_wishes wishes; /* complete after database_setup_open */
};

/* These two are as in database.h. */
bool database_setup_take_option(struct database_setup *setup, int option);
struct clickhouse *database_setup_open(struct database_setup *setup);
