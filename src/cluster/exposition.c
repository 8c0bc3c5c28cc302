#include "cluster/exposition.h"

#include <string.h>
#include <sys/epoll.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "cluster/mhd.h"

#define TEXT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

struct exposition {
    struct MHD_Daemon *daemon;
    int epoll_fd; /* joins the daemon's descriptor and the timer for its time-outs */
    int timer_fd;
    bool has_closed_one;
    exposition_writer *write;
    void *context;
    struct MHD_Response *kept[2]; /* plain and gzipped; all clients of one sample share them */
};

static bool gzip(struct buffer *text)
{
    z_stream stream = {.next_in = (const Bytef *)text->bytes, .avail_in = (uInt)text->length};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    struct buffer packed = {0};
    stream.avail_out = (uInt)deflateBound(&stream, text->length);
    stream.next_out = (Bytef *)buffer_reserve(&packed, stream.avail_out);
    deflate(&stream, Z_FINISH); /* which cannot fail with that much room */
    buffer_resize(&packed, stream.total_out);
    deflateEnd(&stream);
    buffer_free(text);
    *text = packed;
    return true;
}

static bool accepts_gzip(struct MHD_Connection *connection)
{
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    struct text codings = text_of(header ? header : ""), coding, name = {0};
    while (text_split(&codings, ',', &coding)) {
        if (!text_split(&coding, ';', &name) || !text_equals(text_word(&name), "gzip"))
            continue;
        struct text weight = text_word(&coding);
        return !text_skip_prefix(&weight, "q=") || strtod(weight.start, NULL) > 0;
    }
    return false;
}

static struct MHD_Response *render(const struct exposition *exposition, bool packs)
{
    struct buffer text = {0};
    exposition->write(exposition->context, &text);
    packs = packs && gzip(&text);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(text.length, text.bytes, MHD_RESPMEM_MUST_FREE);
    if (!response)
        abort();
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, TEXT_TYPE);
    MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    if (packs)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    return response;
}

static mhd_result refuse(struct MHD_Connection *connection, unsigned status)
{
    static char hint[] = "Only GET /metrics is served here.\n";
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(hint), hint, MHD_RESPMEM_PERSISTENT);
    if (!response)
        abort();
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    mhd_result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* An answer to the first call for a request would close its connection. */
static mhd_result answer(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *body,
                         size_t *body_size, void **request)
{
    (void)version, (void)body;
    struct exposition *exposition = context;
    if (strcmp(path, "/metrics") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND);
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
    if (*body_size)
        return MHD_NO;
    if (!*request) {
        *request = exposition;
        return MHD_YES;
    }
    bool packs = accepts_gzip(connection);
    if (!exposition->kept[packs])
        exposition->kept[packs] = render(exposition, packs);
    return MHD_queue_response(connection, MHD_HTTP_OK, exposition->kept[packs]);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **own,
                            enum MHD_ConnectionNotificationCode code)
{
    (void)connection, (void)own;
    ((struct exposition *)context)->has_closed_one |= code == MHD_CONNECTION_NOTIFY_CLOSED;
}

static bool watch(const struct exposition *exposition, int fd)
{
    return epoll_ctl(exposition->epoll_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

struct exposition *exposition_start(struct address *address, exposition_writer *write,
                                    void *context, struct error *why)
{
    int fd = address_listen(address, why);
    if (fd < 0)
        return NULL;
    struct exposition *exposition = alloc_zeroed(1, sizeof *exposition);
    *exposition = (struct exposition){.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                                      .timer_fd = clock_open_timer(),
                                      .write = write,
                                      .context = context};
    // clang-format off
    exposition->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, exposition,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)EXPOSITION_MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)EXPOSITION_IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, exposition,
        MHD_OPTION_END);
    // clang-format on
    const union MHD_DaemonInfo *info =
        exposition->daemon ? MHD_get_daemon_info(exposition->daemon, MHD_DAEMON_INFO_EPOLL_FD)
                           : NULL;
    if (info && watch(exposition, info->epoll_fd) && watch(exposition, exposition->timer_fd))
        return exposition;
    error_system(why, "cannot serve /metrics");
    exposition_stop(exposition);
    return NULL;
}

int exposition_fd(const struct exposition *exposition)
{
    return exposition->epoll_fd;
}

/* At its limit the daemon stops listening, and starts again only in the run after one has left. */
void exposition_serve(struct exposition *exposition)
{
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    exposition->has_closed_one = false;
    MHD_run(exposition->daemon);
    bool is_due =
        exposition->has_closed_one || MHD_get_timeout(exposition->daemon, &wait_ms) == MHD_YES;
    clock_set_timer(exposition->timer_fd,
                    is_due ? clock_now_ns() + (int64_t)wait_ms * NS_PER_MS : 0, 0);
}

void exposition_expire(struct exposition *exposition)
{
    for (size_t i = 0; i < COUNT_OF(exposition->kept); i++) {
        if (exposition->kept[i])
            MHD_destroy_response(exposition->kept[i]);
        exposition->kept[i] = NULL;
    }
}

void exposition_stop(struct exposition *exposition)
{
    if (exposition->daemon)
        MHD_stop_daemon(exposition->daemon);
    exposition_expire(exposition);
    file_close(&exposition->epoll_fd);
    file_close(&exposition->timer_fd);
    free(exposition);
}
