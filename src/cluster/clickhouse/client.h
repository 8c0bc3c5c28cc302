/* ClickHouse's HTTP interface. Several threads may use one client at once. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "cluster/clickhouse/request.h"
#include "cluster/http.h"

struct clickhouse;

/* For a URL that holds no secrets. */
bool clickhouse_split_url(const char *url, struct http_place *out, struct error *why);
/* Checks the options, and sends nothing. NULL on failure. */
struct clickhouse *clickhouse_open(const struct clickhouse_options *options, struct error *why);
void clickhouse_close(struct clickhouse *client);
/* Fit to print. */
const char *clickhouse_url(const struct clickhouse *client);
/* A plain identifier, which needs no quoting. Statements find its tables without it. */
const char *clickhouse_database(const struct clickhouse *client);

struct clickhouse_request {
    const char *sql;          /* names its FORMAT, or gets TabSeparated */
    size_t limit_bytes;       /* a longer reply is refused */
    bool is_outside_database; /* which then need not exist */
    struct text rows;         /* for INSERT ... FORMAT NAME: a gzip stream */
    const char *settings;     /* NULL, or parameters for the URL, each of which starts with '&' */
};

/* Replaces what `reply` holds. */
enum clickhouse_status clickhouse_send(struct clickhouse *client,
                                       const struct clickhouse_request *request,
                                       struct buffer *reply, struct error *why);
