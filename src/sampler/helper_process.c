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

struct connection {
    struct worker shared; /* guards `request` */
    struct helper_request request;
    pthread_mutex_t sending;
    int fd;
    const struct collect_env *env;
};

struct reading_thread {
    struct worker worker;
    struct connection *connection;
    const struct collector *collector;
    void *state;
    const char *part_name; /* NULL if it reads the whole collector */
    struct helper_reply reply;
    string_list parts;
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

static void send_reply(struct reading_thread *thread, enum helper_reply_kind kind)
{
    struct buffer record = {0};
    thread->reply.kind = kind;
    helper_reply_encode(&record, &thread->reply, thread->parts, &thread->snapshot, &thread->sent);
    pthread_mutex_lock(&thread->connection->sending);
    if (!file_write_all(thread->connection->fd, record.bytes, record.length))
        end_process();
    pthread_mutex_unlock(&thread->connection->sending);
    buffer_free(&record);
}

/* A reading starts just early enough to be there for its sample. */
static struct helper_request wait_until_due(struct reading_thread *thread)
{
    struct connection *connection = thread->connection;
    const struct helper_request *request = &connection->request;
    int64_t lead_ns = 2 * (thread->reply.ended_ns - thread->reply.began_ns) + LEAD_MARGIN_NS;
    int64_t rest_ns = collect_own_interval_ns(connection->env, thread->collector) -
                      connection->env->interval_ns / 2;
    worker_lock(&connection->shared);
    for (;;) {
        bool is_new = request->serial != thread->reply.serial;
        int64_t due_ns = !is_new                                     ? WORKER_FOREVER
                         : !request->wanted_ns || !thread->served_ns ? 0
                         : request->wanted_ns - thread->served_ns < rest_ns
                             ? WORKER_FOREVER
                             : request->wanted_ns - lead_ns;
        if (clock_now_ns() >= due_ns)
            break;
        worker_wait(&connection->shared, due_ns);
    }
    struct helper_request taken = *request;
    worker_unlock(&connection->shared);
    return taken;
}

static void read_once(struct reading_thread *thread, struct helper_request request)
{
    struct tick *tick = &thread->tick;
    int64_t now_ns = clock_now_ns();
    tick->first = !thread->served_ns;
    tick->last = request.last;
    tick->elapsed_ns = tick->first ? 0 : now_ns - tick->now_ns;
    tick->now_ns = now_ns;
    thread->served_ns = request.wanted_ns && !tick->first ? request.wanted_ns : now_ns;
    struct error why;
    snapshot_clear_values(&thread->snapshot);
    if (!thread->collector->sample(thread->state, tick, &why))
        collector_note_failure(thread->collector, thread->part_name, &thread->snapshot, &why);
    /* A thread that opened late has still to read for the sample that is coming. */
    thread->reply.serial = tick->first && request.wanted_ns ? request.serial - 1 : request.serial;
    thread->reply.began_ns = now_ns;
    thread->reply.ended_ns = clock_now_ns();
    send_reply(thread, HELPER_READING);
}

static void read_on_request(void *state)
{
    for (struct reading_thread *thread = state;;)
        read_once(thread, wait_until_due(thread));
}

static struct reading_thread *new_thread(struct connection *connection,
                                         const struct collector *collector, size_t position)
{
    struct reading_thread *thread = alloc_zeroed(1, sizeof *thread);
    thread->connection = connection;
    thread->collector = collector;
    thread->reply.collector = position;
    thread->tick = (struct tick){.env = connection->env, .out = &thread->snapshot};
    snapshot_init(&thread->snapshot);
    return thread;
}

static void give_up(struct reading_thread *thread, const struct error *why)
{
    collector_note_failure(thread->collector, thread->part_name, &thread->snapshot, why);
    send_reply(thread, HELPER_CANNOT_OPEN);
}

/* Threads last as long as the process, so they are never released. */
static void start_thread(struct reading_thread *thread, void (*run)(void *))
{
    struct error why;
    if (!worker_start(&thread->worker, run, free, thread)) {
        error_system(&why, "cannot start a thread");
        give_up(thread, &why);
    }
}

static void open_and_read(void *state)
{
    struct reading_thread *thread = state;
    struct error why;
    thread->state = collector_open(thread->collector, &thread->tick, &why);
    if (!thread->state) {
        give_up(thread, &why);
        return;
    }
    if (!thread->collector->name_parts) {
        read_on_request(thread);
        return;
    }
    thread->collector->name_parts(thread->state, thread->tick.env, &thread->parts);
    send_reply(thread, HELPER_OPENED);
    for (size_t i = 0; i < thread->parts.count; i++) {
        struct reading_thread *part =
            new_thread(thread->connection, thread->collector, thread->reply.collector);
        part->state = thread->state;
        part->part_name = thread->parts.items[i];
        part->tick.part = i;
        part->reply.thread = i + 1;
        start_thread(part, read_on_request);
    }
}

/* Their orphans must not pass to the monitor, which would take them for the job's. */
static void prepare_for_users_commands(const struct collect_env *env)
{
    char pid[16];
    if (env->job) {
        snprintf(pid, sizeof pid, "%d", env->job->root);
        setenv("JOBVITALS_PID", pid, 1);
    }
    python_values_prepare(env);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void helper_process_run(int fd, const struct collect_env *env, collector_list collectors)
{
    side_process_isolate(HELPER_NAME, fd);
    prepare_for_users_commands(env);
    struct connection connection = {.sending = PTHREAD_MUTEX_INITIALIZER, .fd = fd, .env = env};
    worker_init(&connection.shared);
    for (size_t i = 0; i < collectors.count; i++)
        start_thread(new_thread(&connection, collectors.items[i], i), open_and_read);
    for (struct helper_request request;
         TEMP_FAILURE_RETRY(recv(fd, &request, sizeof request, MSG_WAITALL)) == sizeof request;) {
        worker_lock(&connection.shared);
        connection.request = request;
        worker_unlock_and_wake(&connection.shared);
    }
    end_process();
}
