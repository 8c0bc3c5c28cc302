#include "sampler/helper_process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/worker.h"
#include "collect/custom/child.h"
#include "collect/custom/python_values.h"
#include "sampler/helper_messages.h"
#include "sampler/side_process.h"

#define HELPER_NAME "jv-readers"
#define LEAD_MARGIN_NS (20 * NS_PER_MS)

struct board {
    struct worker shared; /* guards `request` */
    struct helper_request request;
    pthread_mutex_t sending;
    int fd;
    const struct collect_env *env;
};

struct lane {
    struct worker worker;
    struct board *board;
    const struct collector *collector;
    void *state;
    const char *part_name; /* NULL if it reads the whole collector */
    struct helper_reply reply;
    struct snapshot snapshot;
    struct helper_sent sent;
    struct tick tick;
    int64_t served_ns; /* when the sample was due that the latest reading is for */
};

static _Noreturn void end_process(void)
{
    child_kill_all();
    _exit(EXIT_SUCCESS);
}

static void send_reply(struct lane *lane, enum helper_news news)
{
    struct buffer record = {0};
    lane->reply.news = news;
    helper_reply_encode(&record, &lane->reply, &lane->snapshot, &lane->sent);
    pthread_mutex_lock(&lane->board->sending);
    if (!file_write_all(lane->board->fd, record.bytes, record.length))
        end_process();
    pthread_mutex_unlock(&lane->board->sending);
    buffer_free(&record);
}

/* A reading starts just early enough to be there for its sample. */
static struct helper_request wait_until_due(struct lane *lane)
{
    struct board *board = lane->board;
    const struct helper_request *request = &board->request;
    int64_t lead_ns = 2 * (lane->reply.ended_ns - lane->reply.began_ns) + LEAD_MARGIN_NS;
    int64_t rest_ns =
        collect_own_interval_ns(board->env, lane->collector) - board->env->interval_ns / 2;
    worker_lock(&board->shared);
    for (;;) {
        bool is_new = request->serial != lane->reply.serial;
        int64_t due_ns = !is_new                                   ? WORKER_FOREVER
                         : !request->wanted_ns || !lane->served_ns ? 0
                         : request->wanted_ns - lane->served_ns < rest_ns
                             ? WORKER_FOREVER
                             : request->wanted_ns - lead_ns;
        if (clock_now_ns() >= due_ns)
            break;
        worker_wait(&board->shared, due_ns);
    }
    struct helper_request taken = *request;
    worker_unlock(&board->shared);
    return taken;
}

static void read_once(struct lane *lane, struct helper_request request)
{
    struct tick *tick = &lane->tick;
    int64_t now_ns = clock_now_ns();
    tick->first = !lane->served_ns;
    tick->last = request.last;
    tick->elapsed_ns = tick->first ? 0 : now_ns - tick->now_ns;
    tick->now_ns = now_ns;
    lane->served_ns = request.wanted_ns && !tick->first ? request.wanted_ns : now_ns;
    struct error why;
    snapshot_clear_values(&lane->snapshot);
    if (!lane->collector->sample(lane->state, tick, &why))
        collector_note_failure(lane->collector, lane->part_name, &lane->snapshot, &why);
    /* A lane that opened late has still to read for the sample that is coming. */
    lane->reply.serial = tick->first && request.wanted_ns ? request.serial - 1 : request.serial;
    lane->reply.began_ns = now_ns;
    lane->reply.ended_ns = clock_now_ns();
    send_reply(lane, HELPER_READING);
}

static void read_on_request(void *state)
{
    for (struct lane *lane = state;;)
        read_once(lane, wait_until_due(lane));
}

static struct lane *new_lane(struct board *board, const struct collector *collector,
                             size_t position)
{
    struct lane *lane = alloc_zeroed(1, sizeof *lane);
    lane->board = board;
    lane->collector = collector;
    lane->reply.collector = position;
    lane->tick.out = &lane->snapshot;
    snapshot_init(&lane->snapshot);
    return lane;
}

static void give_up(struct lane *lane, const struct error *why)
{
    collector_note_failure(lane->collector, lane->part_name, &lane->snapshot, why);
    send_reply(lane, HELPER_CANNOT_OPEN);
}

/* Lanes last as long as the process, so they are never released. */
static void start_lane(struct lane *lane, void (*run)(void *))
{
    struct error why;
    if (!worker_start(&lane->worker, run, free, lane)) {
        error_system(&why, "cannot start a thread");
        give_up(lane, &why);
    }
}

static void open_and_read(void *state)
{
    struct lane *lane = state;
    struct error why;
    lane->state = collector_open(lane->collector, lane->board->env, &lane->snapshot, &why);
    if (!lane->state) {
        give_up(lane, &why);
        return;
    }
    if (!lane->collector->name_parts) {
        read_on_request(lane);
        return;
    }
    lane->collector->name_parts(lane->state, &lane->reply.parts);
    send_reply(lane, HELPER_OPENED);
    for (size_t i = 0; i < lane->reply.parts.count; i++) {
        struct lane *part = new_lane(lane->board, lane->collector, lane->reply.collector);
        part->state = lane->state;
        part->part_name = lane->reply.parts.items[i];
        part->tick.part = i;
        part->reply.lane = i + 1;
        start_lane(part, read_on_request);
    }
}

/* Their orphans must not pass to the monitor, which would take them for the job's. */
static void prepare_for_users_commands(const struct collect_env *env)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", env->job_root);
    if (env->mode != JOB_NONE)
        setenv("JOBVITALS_PID", pid, 1);
    python_values_prepare(env);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void helper_process_run(int fd, const struct collect_env *env, collector_list collectors)
{
    side_process_let_go(HELPER_NAME, fd);
    prepare_for_users_commands(env);
    struct board board = {.sending = PTHREAD_MUTEX_INITIALIZER, .fd = fd, .env = env};
    worker_init(&board.shared);
    for (size_t i = 0; i < collectors.count; i++)
        start_lane(new_lane(&board, collectors.items[i], i), open_and_read);
    for (struct helper_request request;
         TEMP_FAILURE_RETRY(recv(fd, &request, sizeof request, MSG_WAITALL)) == sizeof request;) {
        worker_lock(&board.shared);
        board.request = request;
        worker_unlock_and_wake(&board.shared);
    }
    end_process();
}
