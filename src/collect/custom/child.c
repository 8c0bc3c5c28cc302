#include "collect/custom/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "kernel/proc_parse.h"

#define READ_BYTES 65536
#define ERRORS_KEPT_BYTES 4096
/* Its pipes can outlast it, or close before it ends. */
#define EXIT_POLL_NS (250 * NS_PER_MS)
#define CLOSED_POLL_NS NS_PER_MS

/* Each is listed until just before it is waited for, so its id is still its own. */
static pid_list running;
static pthread_mutex_t running_lock = PTHREAD_MUTEX_INITIALIZER;

static int spawn(struct child *child, char *const *words, int output, int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    pthread_mutex_lock(&running_lock);
    int failure = posix_spawnp(&child->pid, words[0], &actions, &attributes, words, environ);
    if (!failure)
        *ARRAY_ADD(running) = child->pid;
    pthread_mutex_unlock(&running_lock);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool child_start(struct child *child, char *const *words, struct error *why)
{
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    *child = (struct child){0};
    int failure = pipe2(output, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0
                      ? spawn(child, words, output[1], errors[1])
                      : errno;
    file_close(&output[1]);
    file_close(&errors[1]);
    if (failure) {
        file_close(&output[0]);
        file_close(&errors[0]);
    }
    child->output_fd = output[0];
    child->errors_fd = errors[0];
    return !failure || error_set(why, "cannot run %s: %s", words[0], strerror(failure));
}

static void take(struct child *child, int *fd, struct buffer *into)
{
    ssize_t count = read(*fd, buffer_reserve(into, READ_BYTES), READ_BYTES);
    buffer_resize(into, into->length + (size_t)at_least_zero(count));
    child->bytes_read += (size_t)at_least_zero(count);
    if (count <= 0)
        file_close(fd);
}

static siginfo_t peek_at_end(const struct child *child)
{
    siginfo_t end = {0};
    waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOHANG | WNOWAIT);
    return end;
}

bool child_read(struct child *child, int64_t deadline_ns)
{
    struct pollfd pipes[] = {{.fd = child->output_fd, .events = POLLIN},
                             {.fd = child->errors_fd, .events = POLLIN}};
    bool has_ended = peek_at_end(child).si_pid;
    int64_t longest_ns = has_ended                                      ? 0
                         : child->output_fd < 0 && child->errors_fd < 0 ? CLOSED_POLL_NS
                                                                        : EXIT_POLL_NS;
    struct timespec wait =
        clock_timespec(min64(longest_ns, at_least_zero(deadline_ns - clock_now_ns())));
    if (ppoll(pipes, COUNT_OF(pipes), &wait, NULL) <= 0)
        return !has_ended;
    if (pipes[0].revents)
        take(child, &child->output_fd, &child->output);
    if (child->errors.length > ERRORS_KEPT_BYTES)
        buffer_resize(&child->errors, 0);
    if (pipes[1].revents)
        take(child, &child->errors_fd, &child->errors);
    return true;
}

static bool explain_end(const struct child *child, siginfo_t end, struct error *why)
{
    char last_error[200] = "";
    struct text lines = buffer_text(&child->errors);
    for (struct text line; text_split(&lines, '\n', &line);)
        if (line.length)
            text_copy(line, last_error, sizeof last_error);
    const char *joint = *text_make_printable(last_error) ? ": " : "";
    if (end.si_code != CLD_EXITED)
        return error_set(why, "it died of signal %d%s%s", end.si_status, joint, last_error);
    return !end.si_status ||
           error_set(why, "it exited with status %d%s%s", end.si_status, joint, last_error);
}

/* We adopt what commands leave behind. Kills those of one session, or of every other than ours if
 * that is 0, and returns them. Any that have ended are waited for. Call with the lock held. */
static pid_list kill_adopted(pid_t session)
{
    pid_list threads = proc_list_pids("", getpid()), children = {0}, killed = {0};
    EACH (thread, threads)
        proc_add_children(getpid(), *thread, &children);
    free(threads.items);
    EACH (pid, children) {
        pid_t own = getsid(*pid);
        if (own == getsid(0) || ARRAY_HAS(running, *pid) || waitpid(*pid, NULL, WNOHANG) != 0)
            continue;
        if ((!session || own == session) && kill(*pid, SIGKILL) == 0)
            *ARRAY_ADD(killed) = *pid;
    }
    free(children.items);
    return killed;
}

/* Their own children are ours afterwards. False if there were none. */
static bool wait_for_all(pid_list killed)
{
    EACH (pid, killed)
        waitpid(*pid, NULL, 0);
    free(killed.items);
    return killed.count;
}

/* Such programs as timeout(1) leave the process group, but not the session. */
static void end_session(pid_t session)
{
    pid_list killed;
    do {
        pthread_mutex_lock(&running_lock);
        killed = kill_adopted(session);
        pthread_mutex_unlock(&running_lock);
    } while (wait_for_all(killed));
}

bool child_finish(struct child *child, struct error *why)
{
    bool ended_well = explain_end(child, peek_at_end(child), why);
    pthread_mutex_lock(&running_lock);
    kill(-child->pid, SIGKILL);
    ARRAY_KEEP(pid, running, *pid != child->pid);
    pthread_mutex_unlock(&running_lock);
    file_close(&child->output_fd);
    file_close(&child->errors_fd);
    while (waitpid(-child->pid, NULL, 0) > 0)
        continue;
    end_session(child->pid);
    buffer_free(&child->errors);
    return ended_well;
}

void child_kill_all(void)
{
    pthread_mutex_lock(&running_lock);
    EACH (pid, running)
        kill(-*pid, SIGKILL);
    /* Or they would pass to the monitor, as if they were the job's. */
    EACH (pid, running)
        while (waitpid(-*pid, NULL, 0) > 0)
            continue;
    while (wait_for_all(kill_adopted(0)))
        continue;
}
