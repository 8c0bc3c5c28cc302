#include "cluster/clickhouse/client.h"

#include <pthread.h>

#include "base/alloc.h"
#include "cluster/clickhouse/refusal.h"

#define USUAL_TIMEOUT_S 120
#define MAX_ERROR_BYTES 8192

struct clickhouse {
    struct clickhouse_options options; /* with defaults filled in; it owns the URL */
    pthread_mutex_t lock;
    ARRAY(CURL *) idle; /* each keeps its connection */
};

bool clickhouse_split_url(const char *url, struct http_place *out, struct error *why)
{
    struct error cause;
    return http_split_url(url, out, &cause) ||
           error_set(
               why,
               "ClickHouse's URL must be like http://HOST:8123 or https://HOST:8443, but %.200s",
               cause.text);
}

/* No message quotes a faulty URL, which may hold a password. */
static bool check_url(const char *url, struct error *why)
{
    if (http_url_has_secrets(url))
        return error_set(why, "ClickHouse's URL must not hold a user, a password or parameters, "
                              "which every user of the machine could see; use --clickhouse-user "
                              "and --clickhouse-password-file");
    struct http_place place;
    return clickhouse_split_url(url, &place, why);
}

static const char *or_else(const char *string, const char *otherwise)
{
    return string && *string ? string : otherwise;
}

struct clickhouse *clickhouse_open(const struct clickhouse_options *options, struct error *why)
{
    if (!check_url(options->url, why))
        return NULL;
    if (options->database && !clickhouse_is_identifier(options->database)) {
        error_set(why, "the database \"%s\" must be named with letters, digits and _",
                  options->database);
        return NULL;
    }
    if (!http_check_authority(options->ca_file, why))
        return NULL;
    struct clickhouse *client = alloc_zeroed(1, sizeof *client);
    client->options = (struct clickhouse_options){
        .url = http_base_url(options->url),
        .database = or_else(options->database, CLICKHOUSE_DATABASE),
        .user = or_else(options->user, "default"),
        .password = or_else(options->password, ""),
        .ca_file = options->ca_file,
        .timeout_s = options->timeout_s ? options->timeout_s : USUAL_TIMEOUT_S};
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

void clickhouse_close(struct clickhouse *client)
{
    if (!client)
        return;
    EACH (handle, client->idle)
        curl_easy_cleanup(*handle);
    free(client->idle.items);
    free((char *)client->options.url);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

const char *clickhouse_url(const struct clickhouse *client)
{
    return client->options.url;
}

const char *clickhouse_database(const struct clickhouse *client)
{
    return client->options.database;
}

static CURL *borrow_handle(struct clickhouse *client)
{
    pthread_mutex_lock(&client->lock);
    CURL *handle = client->idle.count ? client->idle.items[--client->idle.count] : NULL;
    pthread_mutex_unlock(&client->lock);
    if (handle)
        return handle;
    handle = http_new_handle(client->options.timeout_s, client->options.ca_file);
    curl_easy_setopt(handle, CURLOPT_USERNAME, client->options.user);
    curl_easy_setopt(handle, CURLOPT_PASSWORD, client->options.password);
    return handle;
}

/* Without wait_end_of_query, a failure in mid-reply would come under status 200. */
static char *make_url(const struct clickhouse *client, CURL *handle,
                      const struct clickhouse_request *request)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/?wait_end_of_query=1", client->options.url);
    if (!request->is_outside_database)
        buffer_printf(&url, "&database=%s", client->options.database);
    if (request->settings)
        buffer_printf(&url, "%s", request->settings);
    if (request->rows.length) {
        char *escaped = curl_easy_escape(handle, request->sql, 0);
        buffer_printf(&url, "&query=%s", escaped);
        curl_free(escaped);
    }
    return url.bytes;
}

enum clickhouse_status clickhouse_send(struct clickhouse *client,
                                       const struct clickhouse_request *request,
                                       struct buffer *reply, struct error *why)
{
    bool is_insert = request->rows.length;
    CURL *handle = borrow_handle(client);
    char *url = make_url(client, handle, request);
    const char *headers[] = {"Content-Type: application/octet-stream",
                             is_insert ? "Content-Encoding: gzip" : NULL, NULL};
    struct http_call call = {.url = url,
                             .headers = headers,
                             .body = is_insert ? request->rows : text_of(request->sql),
                             .reply = reply,
                             .limit_bytes = is_insert ? MAX_ERROR_BYTES : request->limit_bytes,
                             .error_limit_bytes = MAX_ERROR_BYTES};
    http_perform(handle, &call);
    free(url);
    pthread_mutex_lock(&client->lock);
    *ARRAY_ADD(client->idle) = handle;
    pthread_mutex_unlock(&client->lock);

    /* An insert that succeeds has an empty reply. */
    if (call.status > 200 || (reply->length && (is_insert || call.status != 200))) {
        enum clickhouse_status status = refusal_explain(&client->options, call.status, reply, why);
        return is_insert && call.status == 413 ? CLICKHOUSE_TOO_LARGE : status;
    }
    if (call.is_too_long) {
        error_set(why, "ClickHouse's reply has more than %zu bytes", request->limit_bytes);
        return CLICKHOUSE_REFUSED;
    }
    if (!*call.failure)
        return CLICKHOUSE_DONE;
    error_set(why, "cannot reach ClickHouse at %s: %s%s", client->options.url, call.failure,
              call.is_untrusted ? "; --clickhouse-ca names an authority to trust" : "");
    return CLICKHOUSE_UNAVAILABLE;
}
