#include "cluster/grafana/api.h"

#include <string.h>

#include "base/buffer.h"
#include "cluster/http.h"

#define TIMEOUT_S 60
#define MAX_REPLY_BYTES (64L * 1024 * 1024)
#define MAX_MESSAGE_BYTES 300

struct grafana_api {
    CURL *handle;
    struct curl_slist *headers;
    char *url;
    const char *token;
    struct buffer reply;
    char detail[CURL_ERROR_SIZE];
    bool is_name_taken;
};

static size_t receive(char *bytes, size_t size, size_t count, void *argument)
{
    struct buffer *reply = argument;
    buffer_append(reply, bytes, size * count);
    return reply->length > MAX_REPLY_BYTES ? 0 : size * count;
}

static bool check_token(const char *token, struct error *why)
{
    for (const char *at = token; *at; at++)
        if (*at <= ' ' || *at > '~')
            return error_set(why, "the token holds a blank or another character that none has");
    return true;
}

struct grafana_api *grafana_api_open(const struct grafana_install *options, struct error *why)
{
    if (!check_token(options->token, why) || !http_check_authority(options->ca_file, why))
        return NULL;
    struct grafana_api *api = alloc_zeroed(1, sizeof *api);
    char *authorization = alloc_format("Authorization: Bearer %s", options->token);
    const char *headers[] = {authorization, "Accept: application/json",
                             "Content-Type: application/json", "Expect:"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        api->headers = curl_slist_append(api->headers, headers[i]);
    free(authorization);
    api->token = options->token;
    api->url = http_base_url(options->url);
    api->handle = http_new_handle(TIMEOUT_S, options->ca_file);
    curl_easy_setopt(api->handle, CURLOPT_HTTPHEADER, api->headers);
    curl_easy_setopt(api->handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(api->handle, CURLOPT_WRITEDATA, &api->reply);
    curl_easy_setopt(api->handle, CURLOPT_ERRORBUFFER, api->detail);
    return api;
}

void grafana_api_close(struct grafana_api *api)
{
    curl_easy_cleanup(api->handle);
    curl_slist_free_all(api->headers);
    buffer_free(&api->reply);
    free(api->url);
    free(api);
}

static CURLcode send_request(struct grafana_api *api, const char *method, const char *path,
                             const json_t *body)
{
    char *url = alloc_format("%s%s", api->url, path);
    char *content = body ? json_dumps(body, JSON_COMPACT) : NULL;
    buffer_resize(&api->reply, 0);
    *api->detail = '\0';
    curl_easy_setopt(api->handle, CURLOPT_URL, url);
    if (content)
        curl_easy_setopt(api->handle, CURLOPT_COPYPOSTFIELDS, content);
    else
        curl_easy_setopt(api->handle, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(api->handle, CURLOPT_CUSTOMREQUEST, method);
    free(content);
    free(url);
    return curl_easy_perform(api->handle);
}

/* A proxy may quote the request's headers back. */
static void quote_message(const struct grafana_api *api, const char *message, char *out)
{
    bool is_fit = message && !strstr(message, api->token);
    text_copy(text_of(is_fit ? message : "no reason given"), out, MAX_MESSAGE_BYTES);
    text_make_printable(out);
}

static void explain(const struct grafana_api *api, long status, const json_t *reply,
                    struct error *why)
{
    char message[MAX_MESSAGE_BYTES];
    quote_message(api, json_string_at(reply, "message"), message);
    if (status == 401)
        error_set(why, "Grafana does not accept the token (%s); it may have expired", message);
    else if (status == 403)
        error_set(why,
                  "the token may not do this (%s); give its service account the role Editor, and "
                  "the right to edit the folder",
                  message);
    else if (status / 100 == 3)
        error_set(why,
                  "%s redirects elsewhere (status %ld), where the token is not sent; give "
                  "Grafana's own address, with https:// and its path if it has them",
                  api->url, status);
    else if (status >= 500 || status == 429)
        error_set(why, "Grafana at %s failed with status %ld (%s); it is safe to try again",
                  api->url, status, message);
    else if (json_string_at(reply, "message"))
        error_set(why, "Grafana answers with status %ld: %s", status, message);
    else
        error_set(why, GRAFANA_STRANGER, api->url, status);
}

int grafana_api_call(struct grafana_api *api, const char *method, const char *path,
                     const json_t *body, json_t **result, struct error *why)
{
    CURLcode outcome = send_request(api, method, path, body);
    if (api->reply.length > MAX_REPLY_BYTES)
        return error_set(why, "the reply from %s has over %ld bytes", api->url, MAX_REPLY_BYTES);
    if (outcome != CURLE_OK)
        return error_set(why, "cannot reach Grafana at %s: %s%s", api->url,
                         *api->detail ? api->detail : curl_easy_strerror(outcome),
                         http_is_untrusted(outcome) ? "; --ca names an authority to trust" : "");
    long status = 0;
    curl_easy_getinfo(api->handle, CURLINFO_RESPONSE_CODE, &status);
    /* Other people's panels are in the list too, and may hold anything. */
    json_t *reply = json_loadb(buffer_text(&api->reply).start, api->reply.length,
                               JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    bool has_result = status == 200 && json_is_object(json_object_get(reply, "result"));
    /* Grafana gives this no status or code of its own. */
    const char *message = json_string_at(reply, "message");
    if (status == 400)
        api->is_name_taken = message && strstr(message, "exists");
    if (has_result)
        *result = json_incref(json_object_get(reply, "result"));
    else
        explain(api, status, reply, why);
    json_decref(reply);
    return status == 200 && !has_result ? 0 : (int)status;
}

bool grafana_api_found_name_taken(const struct grafana_api *api)
{
    return api->is_name_taken;
}
