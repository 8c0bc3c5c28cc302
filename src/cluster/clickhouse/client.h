/* ClickHouse's HTTP interface. Several threads may use one client at once. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "cluster/clickhouse/request.h"
#include "cluster/http.h"

#define CLICKHOUSE_DATABASE "jobvitals"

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

/* The statement names its FORMAT, or gets TabSeparated. Replaces what `reply` holds. A reply of
 * more than `limit_bytes` is refused. */
enum clickhouse_status clickhouse_query(struct clickhouse *client, const char *sql,
                                        size_t limit_bytes, struct buffer *reply,
                                        struct error *why);
/* The same outside the database, which need not exist. */
enum clickhouse_status clickhouse_administer(struct clickhouse *client, const char *sql,
                                             size_t limit_bytes, struct buffer *reply,
                                             struct error *why);
/* `statement` is INSERT ... FORMAT NAME, and `rows` a gzip stream. `settings` are further
 * parameters for the URL, each starting with '&'. */
enum clickhouse_status clickhouse_insert(struct clickhouse *client, const char *statement,
                                         const char *settings, struct text rows, struct error *why);

/* Appends a string literal that holds exactly these bytes. */
void clickhouse_quote(struct buffer *sql, const char *string);
/* Whether it is a name of letters, digits and '_' that does not start with a digit. */
bool clickhouse_is_identifier(const char *name);
