#include "cluster/server/server.h"

#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "cluster/mhd.h"
#include "cluster/server/connections.h"
#include "cluster/server/pages.h"
#include "cluster/server/queries.h"

#define MOST_BODY_BYTES (256 * KIB)
/* For the request's line and headers, among which are the cookies of all the host's ports. */
#define CONNECTION_BYTES (128 * KIB)
#define IDLE_SECONDS 60
#define STACK_BYTES (2 * MIB)

struct server {
    struct MHD_Daemon *daemon;
    struct guard guard;
    struct sign_on sign_on;
    struct connections connections;
    struct queries queries;
};

static mhd_result copy_field(void *fields, enum MHD_ValueKind kind, const char *name,
                             const char *value)
{
    (void)kind;
    if (*name)
        fields_add(fields, name, value ? value : "");
    return MHD_YES;
}

static struct request *read_head(struct MHD_Connection *link, const char *method, const char *path)
{
    struct request *request = alloc_zeroed(1, sizeof *request);
    request->method = alloc_string(strcmp(method, "HEAD") == 0 ? "GET" : method);
    request->path = alloc_string(path);
    request->asked_ns = clock_now_ns();
    MHD_get_connection_values(link, MHD_GET_ARGUMENT_KIND, copy_field, &request->arguments);
    MHD_get_connection_values(link, MHD_HEADER_KIND, copy_field, &request->headers);
    MHD_get_connection_values(link, MHD_COOKIE_KIND, copy_field, &request->cookies);
    return request;
}

static mhd_result send_reply(struct MHD_Connection *link, struct reply *reply)
{
    static const char *const defaults[][2] = {
        {"Content-Security-Policy", PAGES_POLICY},
        {"Cache-Control", "no-store"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
    };
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!fields_find(&reply->headers, defaults[i][0]))
            fields_add(&reply->headers, defaults[i][0], defaults[i][1]);
    fields_add(&reply->headers, "Content-Type", reply->type);
    if (reply->status == HTTP_UNAUTHORIZED)
        fields_add(&reply->headers, "WWW-Authenticate", "Bearer realm=\"jobvitals\"");
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply->body.length, reply->body.bytes, MHD_RESPMEM_MUST_FREE);
    mhd_result result = MHD_NO;
    if (response) {
        reply->body = (struct buffer){0};
        EACH (header, reply->headers)
            MHD_add_response_header(response, header->name, header->value);
        result = MHD_queue_response(link, reply->status, response);
        MHD_destroy_response(response);
    }
    reply_free(reply);
    return result;
}

static bool is_for_api(const struct request *request)
{
    struct text path = text_of(request->path);
    return text_skip_prefix(&path, "/api/");
}

/* All that can be refused before a body is read. */
static bool admit(struct server *server, struct MHD_Connection *link, struct request *request,
                  struct reply *reply)
{
    if (!guard_check_host(&server->guard, request, reply) ||
        !viewer_identify(&server->sign_on, request, reply))
        return false;
    enum access access = guard_access(&server->guard, request);
    if (access == ACCESS_ALL)
        connections_trust(
            &server->connections,
            MHD_get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
    if (is_for_api(request) && !guard_check_origin(request, reply))
        return false;
    if (is_for_api(request) && access != ACCESS_ALL)
        return reply_with_error(
            reply, HTTP_UNAUTHORIZED,
            "send the header \"Authorization: Bearer TOKEN\", or sign in again");
    if (!is_for_api(request) && strcmp(request->method, "GET") != 0) {
        fields_add(&reply->headers, "Allow", "GET, HEAD");
        return reply_with_error(reply, HTTP_WRONG_METHOD, "pages can only be read");
    }
    const char *length = fields_find(&request->headers, "Content-Length");
    return !length || strtod(length, NULL) <= MOST_BODY_BYTES ||
           reply_with_error(reply, HTTP_TOO_LARGE, "a request's body may have %d KiB at most",
                            (int)(MOST_BODY_BYTES / KIB));
}

/* Called for the head, for each part of the body, and once more at the end. */
static mhd_result handle(void *state, struct MHD_Connection *link, const char *path,
                         const char *method, const char *version, const char *part,
                         size_t *part_size, void **context)
{
    (void)version;
    struct server *server = state;
    struct request *request = *context;
    struct reply reply = {0};
    if (!request) {
        *context = request = read_head(link, method, path);
        return admit(server, link, request, &reply) ? MHD_YES : send_reply(link, &reply);
    }
    if (*part_size) {
        /* A chunked body has no length beforehand, and no reply can be sent in the middle of one.
         */
        if (request->body.length + *part_size > MOST_BODY_BYTES)
            return MHD_NO;
        buffer_append(&request->body, part, *part_size);
        *part_size = 0;
        return MHD_YES;
    }
    if (!is_for_api(request))
        pages_answer(&server->guard, request, &reply);
    else if (api_asks_store(request))
        queries_run(&server->queries, request, &reply);
    else
        api_answer(server->queries.api, request, &reply);
    return send_reply(link, &reply);
}

static void end_request(void *state, struct MHD_Connection *link, void **context,
                        enum MHD_RequestTerminationCode cause)
{
    (void)state, (void)link, (void)cause;
    if (*context)
        request_free(*context);
    free(*context);
    *context = NULL;
}

static void note_connection(void *connections, struct MHD_Connection *link, void **context,
                            enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *context = connections_add(
            connections,
            MHD_get_connection_info(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        connections_remove(connections, *context);
}

static void server_free(struct server *server)
{
    free(server->connections.open.items);
    guard_free(&server->guard);
    free(server);
}

struct server *server_start(int socket_fd, const struct server_options *options, struct api *api,
                            struct error *why)
{
    struct server *server = alloc_zeroed(1, sizeof *server);
    server->queries = (struct queries){.api = api, .timeout_ns = options->timeout_ns};
    server->sign_on = options->sign_on;
    worker_init(&server->connections.lock);
    worker_init(&server->queries.lock);
    if (!guard_init(&server->guard, options->token, &options->address, &options->host_names, why)) {
        server_free(server);
        return NULL;
    }
    // clang-format off
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
        0, NULL, NULL, handle, server,
        MHD_OPTION_LISTEN_SOCKET, socket_fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MOST,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, &server->connections,
        MHD_OPTION_END);
    // clang-format on
    if (server->daemon)
        return server;
    error_system(why, "cannot start the HTTP server");
    server_free(server);
    return NULL;
}

const struct guard *server_guard(const struct server *server)
{
    return &server->guard;
}

void server_expire_connections(struct server *server)
{
    connections_expire(&server->connections, server->queries.timeout_ns);
}

bool server_stop(struct server *server)
{
    bool is_idle = queries_stop(&server->queries);
    MHD_stop_daemon(server->daemon);
    if (is_idle)
        server_free(server);
    return is_idle;
}
