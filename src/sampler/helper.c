#include "sampler/helper.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/number.h"
#include "recording/wire.h"
#include "sampler/helper_process.h"
#include "sampler/helper_thread.h"
#include "sampler/inbox.h"
#include "sampler/side_process.h"

/* GPU drivers and sensors have nothing new to say more often. */
#define SHORTEST_PERIOD_NS (100 * NS_PER_MS)
/* A reading this much later than its successor was due is from a source that has hung. */
#define STALE_AFTER_NS (500 * NS_PER_MS)
/* A GPU that is this much later still is lost, and not only slow. */
#define LOST_AFTER_NS (10 * NS_PER_SECOND)

struct delegate {
    const struct collector *collector;
    bool cannot_open, gave_values;
    ARRAY(struct helper_thread) threads;
};

struct helper {
    const struct collect_env *env;
    pid_t pid;
    int fd; /* -1 once the process has ended */
    ARRAY(struct delegate) delegates;
    struct inbox inbox;
    struct helper_request request;
    int64_t scheduled_ns, ticking_since_ns;
};

struct helper *helper_start(const struct collect_env *env, struct monitor_processes *monitor,
                            collector_list collectors, struct error *why)
{
    int fd;
    pid_t pid = side_process_fork(&fd);
    if (pid == 0)
        helper_process_run(fd, env, collectors);
    if (pid < 0) {
        error_system(why, "cannot start a helper process");
        return NULL;
    }
    struct helper *helper = alloc_zeroed(1, sizeof *helper);
    *helper = (struct helper){.env = env, .pid = pid, .fd = fd};
    *ARRAY_ADD(monitor->excluded) = monitor->helper = pid;
    EACH (collector, collectors) {
        struct delegate *delegate = ARRAY_ADD(helper->delegates);
        delegate->collector = *collector;
        helper_thread_init(ARRAY_ADD(delegate->threads), NULL);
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
static bool has_substitute(const struct helper *helper, const struct delegate *failed)
{
    struct reason reason = reasons_get(failed->threads.items->copy.meta, REASONS_UNAVAILABLE,
                                       metric_catalogue[METRIC_GPU_UTILIZATION].name);
    if (!reason_is_lack_of_gpu(reason.code))
        return false;
    EACH (delegate, helper->delegates)
        if (!delegate->cannot_open &&
            collector_substitutes_for(delegate->collector, failed->collector))
            return true;
    return false;
}

static void take_reply(struct helper *helper, struct text payload, struct snapshot *out)
{
    string_list parts = {0};
    struct helper_reply reply = helper_reply_decode(&payload, &parts);
    struct delegate *delegate = &helper->delegates.items[reply.collector];
    EACH (part, parts)
        helper_thread_init(ARRAY_ADD(delegate->threads), *part);
    string_list_free(&parts);

    struct helper_thread *thread = &delegate->threads.items[reply.thread];
    helper_copy_update(payload, &thread->copy);
    thread->latest = reply;
    thread->is_overdue = false;
    thread->is_done = reply.kind != HELPER_READING;
    delegate->cannot_open |= reply.kind == HELPER_CANNOT_OPEN && reply.thread == 0;
    if (!delegate->cannot_open || !has_substitute(helper, delegate))
        helper_thread_merge_meta(thread, out);
}

static void note_death(struct helper *helper, struct snapshot *out)
{
    struct error why;
    error_set(&why, "the helper process that read it has crashed or was killed");
    file_close(&helper->fd);
    EACH (delegate, helper->delegates) {
        if (!delegate->cannot_open)
            collector_note_failure(delegate->collector, NULL, out, &why);
        EACH (thread, delegate->threads)
            thread->is_done = true;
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

static bool is_awaited(const struct helper *helper, const struct helper_thread *thread,
                       int64_t timeout_ns)
{
    return !thread->is_done && !thread->is_overdue &&
           thread->latest.serial != helper->request.serial &&
           thread->latest.ended_ns - thread->latest.began_ns < timeout_ns;
}

static bool awaits_any(const struct helper *helper, int64_t timeout_ns)
{
    EACH (delegate, helper->delegates)
        EACH (thread, delegate->threads)
            if (is_awaited(helper, thread, timeout_ns))
                return true;
    return false;
}

void helper_await(struct helper *helper, int64_t timeout_ns, struct snapshot *out)
{
    int64_t deadline_ns = clock_now_ns() + timeout_ns;
    receive(helper, out);
    while (awaits_any(helper, timeout_ns) && descriptors_await(helper->fd, POLLIN, deadline_ns))
        receive(helper, out);
    EACH (delegate, helper->delegates)
        EACH (thread, delegate->threads)
            thread->is_overdue |= is_awaited(helper, thread, timeout_ns);
}

static void record_thread(struct helper *helper, struct delegate *delegate,
                          struct helper_thread *thread, const struct tick *tick)
{
    const struct collect_env *env = helper->env;
    int64_t period_ns =
        max64(collect_own_interval_ns(env, delegate->collector), SHORTEST_PERIOD_NS);
    int64_t reading_ns = thread->latest.ended_ns - thread->latest.began_ns;
    int64_t oldest_ns = tick->now_ns - period_ns - reading_ns - env->interval_ns - STALE_AFTER_NS;
    bool has_read = thread->latest.ended_ns != 0;
    if (has_read && thread->latest.ended_ns >= oldest_ns) {
        delegate->gave_values |= helper_thread_record(thread, delegate->collector->name, tick);
        return;
    }
    /* A driver can take seconds to start, which is no fault as long as the recording goes on. */
    bool has_hung = (has_read || thread->part_name) &&
                    max64(helper->ticking_since_ns, thread->known_since_ns) < oldest_ns;
    if (!env->job &&
        max64(helper->ticking_since_ns, thread->latest.ended_ns) < oldest_ns - LOST_AFTER_NS)
        helper_thread_record_lost_gpu(thread, tick);
    /* A user's command has a timeout, and then a reason of its own. */
    if (delegate->collector->setting && !tick->last)
        return;
    struct error why;
    if (has_hung)
        error_set(&why, "it did not answer in time");
    else if (!has_read && tick->last)
        error_set(&why, "the %s collector had not answered by the last sample",
                  delegate->collector->name);
    else
        return;
    error_advise(&why, has_read ? NULL : delegate->collector->when_slow);
    thread->is_overdue = true;
    collector_note_failure(delegate->collector, thread->part_name, tick->out, &why);
}

void helper_record(struct helper *helper, const struct tick *tick)
{
    /* While the monitor was stopped, nobody asked for readings. */
    if (tick->first || tick->elapsed_ns > helper->env->interval_ns + STALE_AFTER_NS)
        helper->ticking_since_ns = tick->now_ns;
    receive(helper, tick->out);
    EACH (delegate, helper->delegates) {
        delegate->gave_values = false;
        EACH (thread, delegate->threads)
            if (!thread->is_done)
                record_thread(helper, delegate, thread, tick);
    }
}

bool helper_gave_values(const struct helper *helper, const struct collector *collector)
{
    EACH (delegate, helper->delegates)
        if (delegate->collector == collector)
            return delegate->gave_values;
    return false;
}

bool helper_has_heard_all(const struct helper *helper)
{
    EACH (delegate, helper->delegates)
        EACH (thread, delegate->threads)
            if (!delegate->collector->setting && !thread->is_done && !thread->latest.ended_ns)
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
    EACH (delegate, helper->delegates) {
        EACH (thread, delegate->threads)
            helper_thread_free(thread);
        free(delegate->threads.items);
    }
    free(helper->delegates.items);
    buffer_free(&helper->inbox.bytes);
    free(helper);
}
