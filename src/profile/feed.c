#include "profile/feed.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "recording/wire.h"

bool feed_wait(const struct feed *feed, int other_fd, int64_t deadline_ns)
{
    struct pollfd watched[] = {{.fd = feed->fd, .events = POLLIN},
                               {.fd = other_fd, .events = POLLIN}};
    struct timespec patience = clock_timespec(at_least_zero(deadline_ns - clock_now_ns()));
    return ppoll(watched, COUNT_OF(watched), &patience, NULL) > 0 && watched[0].revents;
}

bool feed_receive(struct feed *feed, struct feed_request *out)
{
    if (TEMP_FAILURE_RETRY(recv(feed->fd, out, sizeof *out, MSG_WAITALL)) != sizeof *out)
        return false;
    tally_set_origin(&feed->tally, out->origin_ns);
    return true;
}

/* SIGPIPE is blocked, and a monitor that has gone is noticed at the next wait. */
static void send_with(struct feed *feed, enum feed_message type, struct text payload)
{
    struct buffer *out = &feed->tally.out;
    wire_put_record(out, type, payload);
    file_write_all(feed->fd, out->bytes, out->length);
    buffer_resize(out, 0);
}

void feed_answer(struct feed *feed, const struct feed_request *request)
{
    tally_cut(&feed->tally, request->until_us, request->renews);
    send_with(feed, FEED_DONE, text_of(""));
}

void feed_note(struct feed *feed, const struct error *why)
{
    if (feed->has_noted)
        return;
    feed->has_noted = true;
    char *note = alloc_format("%s %s%s%s", reason_code_name(error_reason(why).code), why->text,
                              why->remedy ? "; to fix it: " : "", why->remedy ? why->remedy : "");
    send_with(feed, FEED_NOTE, text_of(note));
    free(note);
}

struct reason feed_decode_note(struct text payload)
{
    char code[32];
    text_copy(text_word(&payload), code, sizeof code);
    text_skip_prefix(&payload, " ");
    return reason_format(reason_code_find(code), "%.*s", (int)payload.length, payload.start);
}
