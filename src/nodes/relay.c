#include "nodes/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/number.h"
#include "nodes/inbox.h"

/* A node that has sent nothing by then is named, in case the job is killed later. */
#define START_WAIT_NS (30 * NS_PER_SECOND)
/* How long a job's end waits for a step to start, or for its next output. */
#define SILENCE_NS (10 * NS_PER_SECOND)
#define READ_BYTES 65536

/* A node without the executable must not fail the step, or leave the launcher's input unread. A
 * job's signals to all its steps must not end it either. */
#define NODE_SCRIPT                                                                                \
    "trap '' HUP INT USR1 USR2; test -x \"$0\" && exec \"$0\" node; "                              \
    "echo \"error: there is no $0\" >&2; exec cat >/dev/null"

enum stream {
    INPUT,
    OUTPUT,
    ERRORS,
    STREAMS
};

struct launcher {
    pid_t pid;
    int fds[STREAMS];
    struct buffer waiting[STREAMS]; /* input that it has yet to take, and unfinished lines */
    struct node_inbox inbox;
};

struct relay {
    int monitor_fd;
    ARRAY(struct launcher) launchers;
    struct buffer trouble;                  /* as the monitor has it */
    int64_t started_ns, heard_ns, ended_ns; /* the last two are 0 until then */
};

static bool read_more(int fd, struct buffer *into)
{
    ssize_t count = read(fd, buffer_reserve(into, READ_BYTES), READ_BYTES);
    buffer_resize(into, into->length + (size_t)at_least_zero(count));
    return count > 0;
}

static void tell(const struct relay *relay, enum relay_message kind, const char *text)
{
    char *message = alloc_format("%c%s", kind, text);
    file_write_all(relay->monitor_fd, message, strlen(message) + 1);
    free(message);
}

/* Both executables are installed in one folder. */
static char *find_executable(void)
{
    char *path = installation_path("jobvitals");
    return path ? path : alloc_string("jobvitals");
}

static bool spawn(struct launcher *launcher, char *const *words, char *const *variables)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int theirs[STREAMS], failure = 0;
    for (int stream = 0; stream < STREAMS; stream++) {
        int ends[2] = {-1, -1};
        failure = pipe2(ends, O_CLOEXEC) ? errno : failure;
        launcher->fds[stream] = ends[stream == INPUT];
        theirs[stream] = ends[stream != INPUT];
        posix_spawn_file_actions_adddup2(&actions, theirs[stream], stream);
    }
    fcntl(launcher->fds[INPUT], F_SETFL, O_NONBLOCK);
    if (!failure)
        failure = posix_spawnp(&launcher->pid, words[0], &actions, &attributes, words, variables);
    for (int stream = 0; stream < STREAMS; stream++)
        file_close(&theirs[stream]);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return !failure;
}

/* The command stays in our session, and so is no part of the job. */
static bool ask(const char *const *words, struct buffer *reply)
{
    struct launcher command = {0};
    int status = -1;
    if (spawn(&command, (char *const *)words, environ)) {
        int64_t deadline_ns = clock_now_ns() + SILENCE_NS;
        bool is_in_time;
        while ((is_in_time = descriptors_await(command.fds[OUTPUT], POLLIN, deadline_ns)) &&
               read_more(command.fds[OUTPUT], reply))
            continue;
        if (!is_in_time)
            kill(command.pid, SIGKILL);
        waitpid(command.pid, &status, 0);
    }
    for (int stream = 0; stream < STREAMS; stream++)
        file_close(&command.fds[stream]);
    return status == 0;
}

static bool start_step(struct launcher *launcher, string_list *words, char *const *variables)
{
    *ARRAY_ADD(*words) = alloc_string("/bin/sh");
    *ARRAY_ADD(*words) = alloc_string("-c");
    *ARRAY_ADD(*words) = alloc_string(NODE_SCRIPT);
    *ARRAY_ADD(*words) = find_executable();
    *ARRAY_ADD(*words) = NULL;
    return spawn(launcher, words->items, variables);
}

static void launch(struct relay *relay, const struct scheduler *scheduler, const char *first_path,
                   struct text input)
{
    struct node_plan plan = {0};
    struct error why = {0};
    bool is_planned = scheduler->plan_node_steps(environ, ask, &plan, &why);
    *ARRAY_ADD(plan.variables) = NULL;
    if (!is_planned && !plan.steps.count)
        tell(relay, RELAY_TROUBLE, why.text);
    EACH (step, plan.steps) {
        struct launcher *launcher = ARRAY_ADD(relay->launchers);
        *launcher = (struct launcher){.fds = {-1, -1, -1}};
        node_inbox_open(&launcher->inbox, first_path, step);
        buffer_append(&launcher->waiting[INPUT], input.start, input.length);
        if (!is_planned)
            launcher->inbox.cause = why;
        else if (!start_step(launcher, &step->words, plan.variables.items))
            error_system(&launcher->inbox.cause, "cannot run %s", step->words.items[0]);
    }
    /* Each node's file stays open. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    relay->started_ns = clock_now_ns();
}

static void take_lines(struct relay *relay, struct launcher *launcher, enum stream stream)
{
    struct buffer *lines = &launcher->waiting[stream];
    if (!read_more(launcher->fds[stream], lines))
        file_close(&launcher->fds[stream]);
    const char *last = memrchr(lines->bytes, '\n', lines->length);
    size_t length = last ? (size_t)(last + 1 - lines->bytes) : 0;
    for (struct text rest = {lines->bytes, length}, line; text_split(&rest, '\n', &line);)
        if (stream == ERRORS)
            node_inbox_take_error(&launcher->inbox, line);
        else if (node_inbox_take(&launcher->inbox, line))
            relay->heard_ns = clock_now_ns();
    buffer_drop_front(lines, length);
}

static void give_input(const struct relay *relay, struct launcher *launcher)
{
    struct buffer *input = &launcher->waiting[INPUT];
    ssize_t count = input->length ? write(launcher->fds[INPUT], input->bytes, input->length) : 0;
    if (count >= 0 || errno != EAGAIN)
        buffer_drop_front(input, count < 0 ? input->length : (size_t)count);
    if (relay->ended_ns && !input->length)
        file_close(&launcher->fds[INPUT]);
}

static void take_input(struct relay *relay)
{
    struct buffer input = {0};
    if (!read_more(relay->monitor_fd, &input))
        relay->ended_ns = clock_now_ns();
    EACH (launcher, relay->launchers)
        buffer_append(&launcher->waiting[INPUT], input.bytes, input.length);
    buffer_free(&input);
}

static bool is_running(const struct launcher *launcher)
{
    return launcher->fds[OUTPUT] >= 0 || launcher->fds[ERRORS] >= 0;
}

static void tell_trouble(struct relay *relay, bool is_last)
{
    struct buffer now = {0};
    bool is_late = is_last || clock_now_ns() >= relay->started_ns + START_WAIT_NS;
    EACH (launcher, relay->launchers)
        if (is_late || !is_running(launcher) || launcher->inbox.is_cause_sure)
            node_inbox_describe_trouble(&launcher->inbox, &now);
    if (!text_equals(buffer_text(&relay->trouble), buffer_text(&now).start))
        tell(relay, RELAY_TROUBLE, buffer_text(&now).start);
    buffer_free(&relay->trouble);
    relay->trouble = now;
}

/* A step that has been waiting to start for long is not waited for any more. */
static int64_t end_deadline_ns(const struct relay *relay)
{
    int64_t silent_since_ns =
        relay->heard_ns ? max64(relay->heard_ns, relay->ended_ns) : relay->started_ns;
    return min64(silent_since_ns + SILENCE_NS,
                 relay->ended_ns + (RELAY_LONGEST_END_S - 1) * NS_PER_SECOND);
}

/* False once there is nothing left to wait for. */
static bool serve(struct relay *relay, struct pollfd *watched)
{
    int64_t due_ns = relay->ended_ns ? end_deadline_ns(relay) : relay->started_ns + START_WAIT_NS;
    int64_t left_ns = due_ns - clock_now_ns();
    if (relay->ended_ns && (left_ns <= 0 || !ARRAY_FIND(one, relay->launchers, is_running(one))))
        return false;
    size_t count = 0;
    watched[count++] = (struct pollfd){relay->ended_ns ? -1 : relay->monitor_fd, POLLIN, 0};
    EACH (launcher, relay->launchers) {
        give_input(relay, launcher);
        watched[count++] = (struct pollfd){
            launcher->waiting[INPUT].length ? launcher->fds[INPUT] : -1, POLLOUT, 0};
        for (int stream = OUTPUT; stream < STREAMS; stream++)
            watched[count++] = (struct pollfd){launcher->fds[stream], POLLIN, 0};
    }
    poll(watched, count, left_ns > 0 ? (int)(left_ns / NS_PER_MS) + 1 : -1);
    if (watched->revents)
        take_input(relay);
    for (size_t i = 1; i < count; i++)
        if (watched[i].revents && (i - 1) % STREAMS != INPUT)
            take_lines(relay, &relay->launchers.items[(i - 1) / STREAMS], (i - 1) % STREAMS);
    return true;
}

void relay_run(int monitor_fd, const struct scheduler *scheduler)
{
    struct relay relay = {.monitor_fd = monitor_fd};
    struct buffer start = {0};
    signal(SIGCHLD, SIG_DFL);
    do {
        if (!read_more(monitor_fd, &start))
            _exit(EXIT_SUCCESS);
    } while (strlen(start.bytes) == start.length);
    struct stat first;
    if (stat(start.bytes, &first) == 0 && !S_ISREG(first.st_mode))
        _exit(EXIT_SUCCESS); /* no file can lie beside /dev/null */
    size_t path_bytes = strlen(start.bytes) + 1;
    launch(&relay, scheduler, start.bytes,
           (struct text){start.bytes + path_bytes, start.length - path_bytes});

    struct pollfd *watched = alloc_zeroed(1 + STREAMS * relay.launchers.count, sizeof *watched);
    do
        tell_trouble(&relay, false);
    while (serve(&relay, watched));

    EACH (launcher, relay.launchers) {
        if (is_running(launcher) && launcher->pid > 0)
            kill(launcher->pid, SIGTERM);
        node_inbox_close(&launcher->inbox);
        EACH (node, launcher->inbox.nodes)
            if (node->has_file)
                tell(&relay, RELAY_FILE, node->path);
    }
    tell_trouble(&relay, true);
    _exit(EXIT_SUCCESS);
}
