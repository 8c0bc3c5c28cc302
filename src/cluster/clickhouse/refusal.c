#include "cluster/clickhouse/refusal.h"

#include <ctype.h>
#include <string.h>

#define SHOWN_BYTES 500

/* The numbers of ClickHouse's ErrorCodes.cpp. Each list ends with 0. */
static const long wrong_credentials[] = {192, 193, 194, 516, 0};
static const long no_schema[] = {60, 81, 218, 0};
static const long not_the_requests_fault[] = {
    32,  /* ATTEMPT_TO_READ_AFTER_EOF, as when a shard goes away */
    75,  /* CANNOT_WRITE_TO_FILE_DESCRIPTOR */
    76,  /* CANNOT_OPEN_FILE */
    159, /* TIMEOUT_EXCEEDED */
    164, /* READONLY */
    173, /* CANNOT_ALLOCATE_MEMORY */
    195, /* IP_ADDRESS_NOT_ALLOWED */
    198, /* DNS_ERROR */
    201, /* QUOTA_EXCEEDED */
    202, /* TOO_MANY_SIMULTANEOUS_QUERIES */
    203, /* NO_FREE_CONNECTION */
    209, /* SOCKET_TIMEOUT */
    210, /* NETWORK_ERROR */
    236, /* ABORTED */
    241, /* MEMORY_LIMIT_EXCEEDED */
    242, /* TABLE_IS_READ_ONLY */
    243, /* NOT_ENOUGH_SPACE */
    252, /* TOO_MANY_PARTS */
    279, /* ALL_CONNECTION_TRIES_FAILED */
    291, /* DATABASE_ACCESS_DENIED */
    394, /* QUERY_WAS_CANCELLED */
    439, /* CANNOT_SCHEDULE_TASK */
    497, /* ACCESS_DENIED */
    745, /* SERVER_OVERLOADED */
    0,
};

static bool is_among(long code, const long *codes)
{
    while (*codes && *codes != code)
        codes++;
    return *codes;
}

/* A proxy's page may quote the request, whose header holds the password in base64. ClickHouse's own
 * messages do not, and stars in them would give away a password that is also a name. */
static void hide_password(char *page, const char *password)
{
    for (char *at = page; (at = strstr(at, "Basic"));) {
        at += strlen("Basic");
        at += *at == ' ';
        for (; isalnum((unsigned char)*at) || (*at && strchr("+/=%\\", *at)); at++)
            *at = '*';
    }
    size_t length = strlen(password);
    for (char *at = page; length && (at = strstr(at, password)); at += length)
        memset(at, '*', length);
}

static const char *shorten(struct buffer *body)
{
    if (body->length > SHOWN_BYTES)
        buffer_resize(body, SHOWN_BYTES);
    char *noise = strstr(body->bytes, ", e.what() = ");
    if (noise)
        *noise = '\0';
    for (char *at = body->bytes; (at = strpbrk(at, "\r\n\t")); at++)
        *at = ' ';
    for (size_t length = strlen(body->bytes); length && body->bytes[length - 1] == ' ';)
        body->bytes[--length] = '\0';
    return text_make_printable(body->bytes);
}

enum clickhouse_status refusal_explain(const struct clickhouse_options *options, long http_status,
                                       struct buffer *body, struct error *why)
{
    buffer_resize(body, body->length);
    struct text rest = buffer_text(body);
    long code = text_skip_prefix(&rest, "Code: ") ? strtol(rest.start, NULL, 10) : 0;
    if (is_among(code, wrong_credentials) || (!code && http_status == 401)) {
        error_set(why,
                  *options->password ? "ClickHouse at %s says that the password of user \"%s\" is "
                                       "wrong, or that there is no such user"
                                     : "ClickHouse at %s needs a password for user \"%s\", or has "
                                       "no such user; see --clickhouse-password-file",
                  options->url, options->user);
        return CLICKHOUSE_UNAVAILABLE;
    }
    if (http_status >= 300 && http_status < 400) {
        error_set(why, "%s redirects, which is not followed; give ClickHouse's own address",
                  options->url);
        return CLICKHOUSE_UNAVAILABLE;
    }
    if (!code) {
        hide_password(body->bytes, options->password);
        error_set(why, "ClickHouse at %s answers with HTTP status %ld: %s", options->url,
                  http_status, shorten(body));
        return http_status == 413 ? CLICKHOUSE_REFUSED : CLICKHOUSE_UNAVAILABLE;
    }
    bool is_of_shard = is_among(code, no_schema) && strstr(body->bytes, "Received from ");
    error_set(why, "ClickHouse at %s says: %s%s", options->url, shorten(body),
              is_of_shard ? "; set every shard up, with --cluster and --shard" : "");
    return is_among(code, no_schema)                ? CLICKHOUSE_NO_SCHEMA
           : is_among(code, not_the_requests_fault) ? CLICKHOUSE_UNAVAILABLE
                                                    : CLICKHOUSE_REFUSED;
}
