#include "cluster/grafana/api.h"

#include <string.h>

#include "base/buffer.h"
#include "cluster/http.h"

#define TIMEOUT_S 60
#define MAX_REPLY_BYTES (64L * 1024 * 1024)
#define MAX_MESSAGE_BYTES 300

struct grafana_api {
    CURL *handle;
    char *url, *authorization;
    const char *token;
    struct buffer reply;
    bool is_name_taken;
};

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
    api->authorization = alloc_format("Authorization: Bearer %s", options->token);
    api->token = options->token;
    api->url = http_base_url(options->url);
    api->handle = http_new_handle(TIMEOUT_S, options->ca_file);
    return api;
}

void grafana_api_close(struct grafana_api *api)
{
    curl_easy_cleanup(api->handle);
    free(api->authorization);
    buffer_free(&api->reply);
    free(api->url);
    free(api);
}

/* Returns the status, or 0 if no whole reply came. */
static long send_request(struct grafana_api *api, const char *method, const char *path,
                         const json_t *body, struct error *why)
{
    char *url = alloc_format("%s%s", api->url, path), *content = json_dumps(body, JSON_COMPACT);
    const char *headers[] = {api->authorization, "Accept: application/json",
                             "Content-Type: application/json", NULL};
    struct http_call call = {url,
                             headers,
                             {content, content ? strlen(content) : 0},
                             &api->reply,
                             .limit_bytes = MAX_REPLY_BYTES,
                             .error_limit_bytes = MAX_REPLY_BYTES};
    curl_easy_setopt(api->handle, CURLOPT_CUSTOMREQUEST, method);
    http_perform(api->handle, &call);
    free(content);
    free(url);
    if (call.is_too_long)
        return error_set(why, "the reply from %s has over %ld bytes", api->url, MAX_REPLY_BYTES);
    if (*call.failure)
        return error_set(why, "cannot reach Grafana at %s: %s%s", api->url, call.failure,
                         call.is_untrusted ? "; --ca names an authority to trust" : "");
    return call.status;
}

static void explain(const struct grafana_api *api, long status, const json_t *reply,
                    struct error *why)
{
    /* A proxy may quote the request's headers back. */
    const char *given = json_string_at(reply, "message");
    char message[MAX_MESSAGE_BYTES];
    text_copy(text_of(given && !strstr(given, api->token) ? given : "no reason given"), message,
              sizeof message);
    text_make_printable(message);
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
    else if (given)
        error_set(why, "Grafana answers with status %ld: %s", status, message);
    else
        error_set(why, GRAFANA_WRONG_ADDRESS, api->url, status);
}

int grafana_api_call(struct grafana_api *api, const char *method, const char *path,
                     const json_t *body, json_t **result, struct error *why)
{
    long status = send_request(api, method, path, body, why);
    if (!status)
        return 0;
    /* Other people's panels are in the list too, and may hold anything. */
    json_t *reply = json_loadb(api->reply.bytes, api->reply.length,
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
