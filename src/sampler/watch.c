#include "sampler/watch.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "kernel/pidfd.h"

/* A scheduler can warn a whole job of its end with SIGUSR1 or the like, which must not end the
 * monitor. */
int watch_open_stop_signals(void)
{
    sigset_t blocked, stopping;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTSTP);
    sigdelset(&blocked, SIGQUIT);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&stopping, SIGHUP);
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

bool watch_open(struct watch *watch, pid_t pid, struct error *why)
{
    *watch = WATCH_NONE;
    if (!proc_stat_read("", pid, &watch->stat) || proc_stat_has_exited(&watch->stat))
        return error_set(why, "there is no process %d, or it is hidden from you", pid);
    int64_t leader = proc_read_status("", pid, "Tgid");
    if (leader > 0 && leader != pid)
        return error_set(why, "%d is a thread; its process is %d", pid, (int)leader);
    watch->pid = pid;
    watch->exit_fd = pidfd_open_process(pid);
    watch->stop_fd = watch_open_stop_signals();
    return true;
}

bool watch_missed_end(const struct watch *watch)
{
    struct proc_stat now;
    return watch->pid && watch->exit_fd < 0 &&
           (!proc_stat_read("", watch->pid, &now) || proc_stat_has_exited(&now) ||
            now.start_ticks != watch->stat.start_ticks);
}

void watch_close(struct watch *watch)
{
    file_close(&watch->exit_fd);
    file_close(&watch->stop_fd);
}

bool watch_signal_warns_of_end(int signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
           signal == SIGXCPU || signal == SIGUSR1 || signal == SIGUSR2;
}

bool watch_was_warned(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int signal = 1; signal < SIGRTMIN; signal++)
        if (watch_signal_warns_of_end(signal) && sigismember(&pending, signal) == 1)
            return true;
    return false;
}
