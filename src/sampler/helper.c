#include "sampler/helper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "recording/wire.h"
#include "sampler/helper_lane.h"
#include "sampler/helper_process.h"
#include "sampler/inbox.h"
#include "sampler/side_process.h"

/* GPU drivers and sensors have nothing new to say more often. */
#define SHORTEST_PERIOD_NS (100 * NS_PER_MS)
/* A reading this much later than its successor was due is from a source that has hung. */
#define STALE_AFTER_NS (500 * NS_PER_MS)

struct guest {
    const struct collector *collector;
    bool cannot_open, gave_values;
    ARRAY(struct helper_lane) lanes;
};

struct helper {
    const struct collect_env *env;
    pid_t pid;
    int fd; /* -1 once the process has ended */
    ARRAY(struct guest) guests;
    struct inbox inbox;
    struct helper_request request;
    int64_t scheduled_ns, ticking_since_ns;
};

struct helper *helper_start(struct collect_env *env, collector_list collectors, struct error *why)
{
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0) {
        close(ends[0]);
        helper_process_run(ends[1], env, collectors);
    }
    file_close(&ends[1]);
    if (pid < 0) {
        error_system(why, "cannot start a helper process");
        file_close(&ends[0]);
        return NULL;
    }
    struct helper *helper = alloc_zeroed(1, sizeof *helper);
    *helper = (struct helper){.env = env, .pid = pid, .fd = ends[0]};
    *ARRAY_ADD(env->strangers) = env->helper = pid;
    for (size_t i = 0; i < collectors.count; i++) {
        struct guest *guest = ARRAY_ADD(helper->guests);
        guest->collector = collectors.items[i];
        helper_lane_init(ARRAY_ADD(guest->lanes), NULL);
    }
    return helper;
}

static void send_request(struct helper *helper, int64_t wanted_ns, bool last)
{
    helper->request = (struct helper_request){helper->request.serial + 1, wanted_ns, last};
    helper->scheduled_ns = wanted_ns ? wanted_ns : clock_now_ns();
    send(helper->fd, &helper->request, sizeof helper->request, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void helper_schedule(struct helper *helper, int64_t wanted_ns)
{
    if (wanted_ns - helper->scheduled_ns >= SHORTEST_PERIOD_NS - helper->env->interval_ns / 2)
        send_request(helper, wanted_ns, false);
}

void helper_ask_now(struct helper *helper, bool last)
{
    send_request(helper, 0, last);
}

/* Having no GPU of one vendor is no fault beside another's; a broken driver is. */
static bool has_stand_in(const struct helper *helper, const struct guest *failed)
{
    struct reason reason = reasons_get(failed->lanes.items->mirror.meta, REASONS_UNAVAILABLE,
                                       metric_catalogue[METRIC_GPU_UTILIZATION].name);
    if (!reason_is_lack_of_gpu(reason.code))
        return false;
    EACH (guest, helper->guests)
        if (!guest->cannot_open && collector_stands_in_for(guest->collector, failed->collector))
            return true;
    return false;
}

static void take_reply(struct helper *helper, struct text payload, struct snapshot *out)
{
    struct helper_reply reply;
    helper_reply_decode(&payload, &reply);
    struct guest *guest = &helper->guests.items[reply.collector];
    for (size_t i = 0; i < reply.parts.count; i++)
        helper_lane_init(ARRAY_ADD(guest->lanes), reply.parts.items[i]);
    string_list_free(&reply.parts);

    struct helper_lane *lane = &guest->lanes.items[reply.lane];
    helper_mirror_update(payload, &lane->mirror);
    lane->latest = reply;
    lane->is_overdue = false;
    lane->is_done = reply.news != HELPER_READING;
    guest->cannot_open |= reply.news == HELPER_CANNOT_OPEN && reply.lane == 0;
    if (!guest->cannot_open || !has_stand_in(helper, guest))
        helper_lane_merge_meta(lane, out);
}

static void note_death(struct helper *helper, struct snapshot *out)
{
    struct error why;
    error_set(&why, "the helper process that read it has crashed or was killed");
    file_close(&helper->fd);
    EACH (guest, helper->guests) {
        if (!guest->cannot_open)
            collector_note_failure(guest->collector, NULL, out, &why);
        EACH (lane, guest->lanes)
            lane->is_done = true;
    }
}

static void receive(struct helper *helper, struct snapshot *out)
{
    if (helper->fd < 0)
        return;
    while (inbox_receive(&helper->inbox, helper->fd))
        continue;
    struct record record;
    for (struct text frame; inbox_next(&helper->inbox, &record, &frame);)
        take_reply(helper, record.payload, out);
    if (helper->inbox.has_ended)
        note_death(helper, out);
}

static bool is_awaited(const struct helper *helper, const struct helper_lane *lane,
                       int64_t patience_ns)
{
    return !lane->is_done && !lane->is_overdue && lane->latest.serial != helper->request.serial &&
           lane->latest.ended_ns - lane->latest.began_ns < patience_ns;
}

static bool awaits_any(const struct helper *helper, int64_t patience_ns)
{
    EACH (guest, helper->guests)
        EACH (lane, guest->lanes)
            if (is_awaited(helper, lane, patience_ns))
                return true;
    return false;
}

void helper_await(struct helper *helper, int64_t patience_ns, struct snapshot *out)
{
    int64_t deadline_ns = clock_now_ns() + patience_ns, left_ns;
    receive(helper, out);
    while (awaits_any(helper, patience_ns) && (left_ns = deadline_ns - clock_now_ns()) > 0) {
        struct timespec left = clock_timespec(left_ns);
        ppoll(&(struct pollfd){.fd = helper->fd, .events = POLLIN}, 1, &left, NULL);
        receive(helper, out);
    }
    EACH (guest, helper->guests)
        EACH (lane, guest->lanes)
            lane->is_overdue |= is_awaited(helper, lane, patience_ns);
}

static void record_lane(struct helper *helper, struct guest *guest, struct helper_lane *lane,
                        const struct tick *tick, int64_t origin_ns)
{
    const struct collect_env *env = helper->env;
    int64_t period_ns = max64(collect_own_interval_ns(env, guest->collector), SHORTEST_PERIOD_NS);
    int64_t reading_ns = lane->latest.ended_ns - lane->latest.began_ns;
    int64_t oldest_ns = tick->now_ns - period_ns - reading_ns - env->interval_ns - STALE_AFTER_NS;
    bool has_read = lane->latest.ended_ns != 0;
    if (has_read && lane->latest.ended_ns >= oldest_ns) {
        guest->gave_values |=
            helper_lane_record(lane, guest->collector->name, origin_ns, tick->out);
        return;
    }
    /* A driver can take seconds to start, which is no fault as long as the recording goes on. */
    bool has_hung = (has_read || lane->part_name) &&
                    max64(helper->ticking_since_ns, lane->known_since_ns) < oldest_ns;
    /* A user's command has a timeout, and then a reason of its own. */
    if (guest->collector->setting && !tick->last)
        return;
    struct error why;
    if (has_hung)
        error_set(&why, "it did not answer in time");
    else if (!has_read && tick->last)
        error_set(&why, "the %s collector had not answered by the last sample",
                  guest->collector->name);
    else
        return;
    error_advise(&why, has_read ? NULL : guest->collector->when_slow);
    lane->is_overdue = true;
    collector_note_failure(guest->collector, lane->part_name, tick->out, &why);
}

void helper_record(struct helper *helper, const struct tick *tick, int64_t origin_ns)
{
    /* While the monitor was stopped, nobody asked for readings. */
    if (tick->first || tick->elapsed_ns > helper->env->interval_ns + STALE_AFTER_NS)
        helper->ticking_since_ns = tick->now_ns;
    receive(helper, tick->out);
    EACH (guest, helper->guests) {
        guest->gave_values = false;
        EACH (lane, guest->lanes)
            if (!lane->is_done)
                record_lane(helper, guest, lane, tick, origin_ns);
    }
}

bool helper_gave_values(const struct helper *helper, const struct collector *collector)
{
    EACH (guest, helper->guests)
        if (guest->collector == collector)
            return guest->gave_values;
    return false;
}

bool helper_has_heard_all(const struct helper *helper)
{
    EACH (guest, helper->guests)
        EACH (lane, guest->lanes)
            if (!guest->collector->setting && !lane->is_done && !lane->latest.ended_ns)
                return false;
    return true;
}

bool helper_has_ended(const struct helper *helper)
{
    return helper->fd < 0;
}

void helper_stop(struct helper *helper)
{
    /* It ends users' commands and exits when the socket closes, unless it has been stopped. */
    file_close(&helper->fd);
    side_process_await(helper->pid,
                       collectors_run_commands(&helper->env->settings) ? SIGCONT : SIGKILL);
    EACH (guest, helper->guests) {
        EACH (lane, guest->lanes)
            helper_lane_free(lane);
        free(guest->lanes.items);
    }
    free(helper->guests.items);
    inbox_free(&helper->inbox);
    free(helper);
}
