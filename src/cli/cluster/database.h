/* The options with which agent, push and serve reach ClickHouse. */
#pragma once

#include "cli/cli.h"
#include "cluster/clickhouse/client.h"

enum database_option {
    DATABASE_URL = 0x1000,
    DATABASE_NAME,
    DATABASE_USER,
    DATABASE_PASSWORD_FILE,
    DATABASE_CA,
};

// clang-format off
#define DATABASE_OPTIONS \
    {"clickhouse", required_argument, NULL, DATABASE_URL}, \
    {"clickhouse-database", required_argument, NULL, DATABASE_NAME}, \
    {"clickhouse-user", required_argument, NULL, DATABASE_USER}, \
    {"clickhouse-password-file", required_argument, NULL, DATABASE_PASSWORD_FILE}, \
    {"clickhouse-ca", required_argument, NULL, DATABASE_CA}

#define DATABASE_HELP \
    "      --clickhouse URL                 such as http://HOST:8123 or https://HOST:8443\n" \
    "      --clickhouse-database NAME       (default: jobvitals)\n" \
    "      --clickhouse-user NAME           (default: $CLICKHOUSE_USER, or default)\n" \
    "      --clickhouse-password-file FILE  its first line (default: $CLICKHOUSE_PASSWORD)\n" \
    "      --clickhouse-ca FILE             the authority to trust, in place of the system's\n"
// clang-format on

/* Starts as zero. `options.url` is NULL without --clickhouse. */
struct database {
    struct clickhouse_options options;
    const char *password_file;
};

/* False if the option, from cli_next_option, is none of these. */
bool database_take_option(struct database *database, int option);
/* Call after the last option, and before starting a thread or a child: it takes the password out
 * of the environment. NULL without --clickhouse. A mistake is fatal. */
struct clickhouse *database_open(struct database *database);
