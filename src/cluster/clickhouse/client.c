#include "cluster/clickhouse/client.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "cluster/clickhouse/refusal.h"

#define USUAL_TIMEOUT_S 120
#define MAX_ERROR_BYTES 8192

struct clickhouse {
    struct clickhouse_options options; /* its strings are those of `strings` */
    string_list strings;
    pthread_mutex_t lock;
    ARRAY(CURL *) idle; /* each keeps its connection */
};

struct request {
    const char *statement; /* NULL if it is the body */
    const char *settings;
    struct text body;
    bool is_outside_database;
    struct buffer *reply; /* NULL if none is expected */
    size_t limit_bytes;

    CURL *handle;
    struct buffer error_body;
    struct error *why;
    bool is_too_long;
};

bool clickhouse_is_identifier(const char *name)
{
    const char *at = name;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return *name && !*at && !isdigit((unsigned char)*name);
}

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

static char *keep(struct clickhouse *client, const char *string, const char *otherwise)
{
    string = string && *string ? string : otherwise;
    return string ? *ARRAY_ADD(client->strings) = alloc_string(string) : NULL;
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
    client->options.url = *ARRAY_ADD(client->strings) = http_base_url(options->url);
    client->options.database = keep(client, options->database, CLICKHOUSE_DATABASE);
    client->options.user = keep(client, options->user, "default");
    client->options.password = keep(client, options->password, "");
    client->options.ca_file = keep(client, options->ca_file, NULL);
    client->options.timeout_s = options->timeout_s ? options->timeout_s : USUAL_TIMEOUT_S;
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
    string_list_free(&client->strings);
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

static size_t receive(char *bytes, size_t size, size_t count, void *argument)
{
    struct request *request = argument;
    long http_status = 0;
    curl_easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &http_status);
    struct text piece = {bytes, size * count};
    if (http_status == 200 && request->reply) {
        request->is_too_long = request->reply->length + piece.length > request->limit_bytes;
        if (request->is_too_long)
            return 0;
        buffer_append(request->reply, piece.start, piece.length);
        return piece.length;
    }
    buffer_append(&request->error_body, piece.start, piece.length);
    return request->error_body.length > MAX_ERROR_BYTES ? 0 : piece.length;
}

static CURL *new_handle(const struct clickhouse_options *options)
{
    CURL *handle = http_new_handle(options->timeout_s, options->ca_file);
    curl_easy_setopt(handle, CURLOPT_USERNAME, options->user);
    curl_easy_setopt(handle, CURLOPT_PASSWORD, options->password);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    return handle;
}

static CURL *borrow_handle(struct clickhouse *client)
{
    pthread_mutex_lock(&client->lock);
    CURL *handle = client->idle.count ? client->idle.items[--client->idle.count] : NULL;
    pthread_mutex_unlock(&client->lock);
    return handle ? handle : new_handle(&client->options);
}

static void return_handle(struct clickhouse *client, CURL *handle)
{
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, NULL);
    pthread_mutex_lock(&client->lock);
    *ARRAY_ADD(client->idle) = handle;
    pthread_mutex_unlock(&client->lock);
}

/* Without wait_end_of_query, a failure in mid-reply would come under status 200. */
static void set_url(const struct clickhouse *client, const struct request *request)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/?wait_end_of_query=1", client->options.url);
    if (!request->is_outside_database)
        buffer_printf(&url, "&database=%s", client->options.database);
    if (request->statement) {
        char *escaped = curl_easy_escape(request->handle, request->statement, 0);
        buffer_printf(&url, "%s&query=%s", request->settings, escaped);
        curl_free(escaped);
    }
    curl_easy_setopt(request->handle, CURLOPT_URL, url.bytes);
    buffer_free(&url);
}

static enum clickhouse_status judge(const struct clickhouse *client, struct request *request,
                                    CURLcode result, const char *detail)
{
    long http_status = 0;
    curl_easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &http_status);
    if (request->is_too_long) {
        error_set(request->why, "ClickHouse's reply has more than %zu bytes", request->limit_bytes);
        return CLICKHOUSE_REFUSED;
    }
    if (http_status > 200 || request->error_body.length)
        return refusal_explain(&client->options, http_status, &request->error_body, request->why);
    if (result == CURLE_OK)
        return CLICKHOUSE_DONE;
    error_set(request->why, "cannot reach ClickHouse at %s: %s%s", client->options.url,
              *detail ? detail : curl_easy_strerror(result),
              http_is_untrusted(result) ? "; --clickhouse-ca names an authority to trust" : "");
    return CLICKHOUSE_UNAVAILABLE;
}

static enum clickhouse_status perform(struct clickhouse *client, struct request *request)
{
    char detail[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
    if (request->statement)
        headers = curl_slist_append(headers, "Content-Encoding: gzip");
    CURL *handle = request->handle = borrow_handle(client);
    set_url(client, request);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.start);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, request);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail);
    enum clickhouse_status status = judge(client, request, curl_easy_perform(handle), detail);
    return_handle(client, handle);
    curl_slist_free_all(headers);
    buffer_free(&request->error_body);
    return status;
}

enum clickhouse_status clickhouse_query(struct clickhouse *client, const char *sql,
                                        size_t limit_bytes, struct buffer *reply, struct error *why)
{
    buffer_resize(reply, 0);
    return perform(
        client, &(struct request){
                    .body = text_of(sql), .reply = reply, .limit_bytes = limit_bytes, .why = why});
}

enum clickhouse_status clickhouse_administer(struct clickhouse *client, const char *sql,
                                             size_t limit_bytes, struct buffer *reply,
                                             struct error *why)
{
    buffer_resize(reply, 0);
    return perform(client, &(struct request){.body = text_of(sql),
                                             .is_outside_database = true,
                                             .reply = reply,
                                             .limit_bytes = limit_bytes,
                                             .why = why});
}

enum clickhouse_status clickhouse_insert(struct clickhouse *client, const char *statement,
                                         const char *settings, struct text rows, struct error *why)
{
    return perform(
        client,
        &(struct request){.statement = statement, .settings = settings, .body = rows, .why = why});
}

void clickhouse_quote(struct buffer *sql, const char *string)
{
    buffer_append_byte(sql, '\'');
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at == '\'' || *at == '\\')
            buffer_append_byte(sql, '\\');
        if (*at < ' ')
            buffer_printf(sql, "\\x%02x", *at);
        else
            buffer_append_byte(sql, *at);
    }
    buffer_append_byte(sql, '\'');
}
