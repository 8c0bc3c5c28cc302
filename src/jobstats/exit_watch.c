#include "jobstats/exit_watch.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "kernel/pidfd.h"
#include "scheduler/scheduler.h"

#define EXIT_BY_SIGNAL 128
/* A shell starts a command when another has ended, so the looks thin out after each end. */
#define FIRST_PAUSE_NS NS_PER_MS
#define LONGEST_PAUSE_NS (10 * NS_PER_SECOND)
#define LONGEST_IDLE_PAUSE_NS (100 * NS_PER_MS)
/* This bounds the looks in a loop of short commands. Waking up for them costs as much again. */
#define TIME_PER_LOOKING_TIME 1000
#define ALLOWANCE_NS (20 * NS_PER_MS)
/* Quicker commands, such as grep and mkdir, give an answer with their status. */
#define SHORTEST_WORK_NS (100 * NS_PER_MS)
#define MAX_COMMANDS 256

struct watched_command {
    pid_t pid;
    int fd;
    bool is_shell, is_launcher, is_in_background, did_work;
};

static void stop(struct exit_watch *watch)
{
    EACH (command, watch->commands)
        file_close(&command->fd);
    watch->commands.count = 0;
    file_close(&watch->fd);
    file_close(&watch->timer_fd);
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGFPE ||
           signal == SIGILL || signal == SIGSYS || signal == SIGXCPU || signal == SIGXFSZ;
}

static void note_end(struct exit_watch *watch, const struct watched_command *command, int status)
{
    struct command_end end = {WEXITSTATUS(status), 0};
    if (WIFSIGNALED(status))
        end = (struct command_end){EXIT_BY_SIGNAL + WTERMSIG(status), WTERMSIG(status)};
    int signal = end.exit_code - EXIT_BY_SIGNAL; /* shells and srun pass one on in this way */
    /* That is how `head` ends its writer, and how a script ends its helpers. */
    if (signal == SIGPIPE || (command->is_in_background &&
                              (signal == SIGTERM || signal == SIGINT || signal == SIGHUP))) {
        watch->has_ended_step |= command->is_launcher;
        return;
    }
    if (!watch->crash.exit_code && is_crash(signal))
        watch->crash = end;
    if (!watch->failure.exit_code && command->did_work)
        watch->failure = end;
    watch->last = end;
}

/* Returns how many have ended. A pidfd hangs up when its process has been waited for. */
static int collect_ends(struct exit_watch *watch)
{
    struct epoll_event events[MAX_COMMANDS + 1];
    int count = epoll_wait(watch->fd, events, COUNT_OF(events), 0), ended = 0, status;
    for (int i = 0; i < count; i++) {
        struct watched_command *command =
            ARRAY_FIND(each, watch->commands, each->fd == events[i].data.fd);
        if (!command)
            continue;
        if (!pidfd_read_status(command->fd, &status)) {
            stop(watch);
            break;
        }
        note_end(watch, command, status);
        file_close(&command->fd);
        ended++;
    }
    ARRAY_KEEP(command, watch->commands, command->fd >= 0);
    return ended;
}

static void add_children(struct exit_watch *watch, pid_t parent)
{
    pid_list children = proc_list_children(parent);
    EACH (pid, children) {
        if (watch->fd < 0 || *pid == getpid() ||
            ARRAY_FIND(each, watch->commands, each->pid == *pid))
            continue;
        int fd = pidfd_open_process(*pid);
        if (fd < 0 && (errno == ESRCH || errno == EINVAL))
            continue; /* it has just gone */
        *ARRAY_ADD(watch->commands) = (struct watched_command){.pid = *pid, .fd = fd};
        if (watch->commands.count > MAX_COMMANDS ||
            epoll_ctl(watch->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.data.fd = fd}) != 0)
            stop(watch);
    }
    free(children.items);
}

/* A shell without job control starts background commands with SIGINT and SIGQUIT ignored. bash
 * itself always ignores SIGQUIT. */
static void describe(struct watched_command *command)
{
    static const char *const shells[] = {"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh", NULL};
    struct proc_stat stat;
    if (!proc_stat_read("", command->pid, &stat) || proc_stat_has_exited(&stat))
        return;
    /* A script that is run directly has its own name, so its executable has to tell. */
    char *link = alloc_format("/proc/%d/exe", command->pid), path[PATH_MAX] = "";
    const char *name = readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    free(link);
    command->is_shell = name && text_is_among(text_of(name + 1), shells);
    command->is_launcher = scheduler_of_launcher(stat.name);
    command->is_in_background = proc_stat_ignores(&stat, SIGINT) ||
                                (!command->is_shell && proc_stat_ignores(&stat, SIGQUIT));
    command->did_work =
        clock_read_ns(CLOCK_BOOTTIME) - stat.start_ticks * NS_PER_TICK >= SHORTEST_WORK_NS;
}

/* A shell goes on after a command has failed, so its own status would hide that. Any other program
 * answers for its children. */
static void look(struct exit_watch *watch)
{
    add_children(watch, watch->script);
    for (size_t i = 0; i < watch->commands.count; i++) {
        struct watched_command *command = &watch->commands.items[i];
        if (command->is_shell || !command->did_work)
            describe(command);
        if (command->is_shell)
            add_children(watch, command->pid);
    }
}

void exit_watch_serve(struct exit_watch *watch)
{
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = clock_now_ns();
    int64_t affordable_ns =
        watch->opened_ns + (watch->spent_ns - ALLOWANCE_NS) * TIME_PER_LOOKING_TIME;
    bool any_ended = collect_ends(watch) > 0;
    if (now_ns >= affordable_ns)
        look(watch);
    watch->pause_ns = any_ended
                          ? FIRST_PAUSE_NS
                          : min64(2 * watch->pause_ns,
                                  watch->commands.count ? LONGEST_PAUSE_NS : LONGEST_IDLE_PAUSE_NS);
    if (watch->fd >= 0)
        clock_set_timer(watch->timer_fd, max64(now_ns + watch->pause_ns, affordable_ns), 0);
    watch->spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

void exit_watch_open(struct exit_watch *watch, pid_t script)
{
    *watch = (struct exit_watch){.script = script,
                                 .fd = epoll_create1(EPOLL_CLOEXEC),
                                 .timer_fd = clock_open_timer(),
                                 .pause_ns = FIRST_PAUSE_NS,
                                 .opened_ns = clock_now_ns()};
    struct epoll_event due = {.events = EPOLLIN, .data.fd = watch->timer_fd};
    if (pidfd_tells_of_processes() && file_exists("/proc/%d/task/%d/children", script, script) &&
        epoll_ctl(watch->fd, EPOLL_CTL_ADD, watch->timer_fd, &due) == 0)
        exit_watch_serve(watch);
    else
        stop(watch);
}

struct command_end exit_watch_close(struct exit_watch *watch, int told)
{
    collect_ends(watch);
    struct command_end end = watch->failure.exit_code ? watch->failure : watch->last;
    if (watch->crash.exit_code && told <= 0)
        end = watch->crash;
    else if (told >= 0 || ((watch->fd < 0 || watch->has_ended_step) && !watch->failure.exit_code))
        end = (struct command_end){told, 0};
    stop(watch);
    free(watch->commands.items);
    return end;
}
