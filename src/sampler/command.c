#include "sampler/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "collect/job/reap.h"
#include "sampler/watch.h"

#define EXEC_WAIT_MS 200
#define REAPS_PER_TURN 64
#define REAPS_AT_END 65536

int command_exec(char **argv)
{
    execvp(argv[0], argv);
    int cause = errno;
    /* execvp blames permissions for a mistyped name if any folder of PATH is closed to us. */
    return cause == EACCES && !strchr(argv[0], '/') && !file_is_on_path(argv[0]) ? ENOENT : cause;
}

int command_status_of_exec_error(int cause)
{
    return cause == ENOENT ? 127 : 126;
}

/* If the monitor dies, the gate closes, and the command starts all the same. */
static _Noreturn void exec_when_released(int gate_fd, char **argv, const sigset_t *mask,
                                         const struct sigaction *on_child)
{
    char released;
    if (read(gate_fd, &released, 1) < 0)
        released = 0;
    sigaction(SIGCHLD, on_child, NULL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    int cause = command_exec(argv);
    send(gate_fd, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(command_status_of_exec_error(cause));
}

/* A shell that execs us leaves us its children, such as the other end of 2> >(tee log). */
static void list_own_children(pid_list *out)
{
    struct buffer content = {0};
    file_read(&content, "/proc/self/task/%d/children", getpid());
    proc_add_pids(&content, out);
    buffer_free(&content);
}

bool command_prepare(struct command *command, char **argv, struct collect_env *env,
                     struct error *why)
{
    *command = (struct command){.strangers = &env->strangers};
    sigset_t all, mask;
    struct sigaction on_child;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    list_own_children(&env->strangers);
    witness_start(&command->witness);
    *ARRAY_ADD(env->strangers) = command->witness.pid;

    int gate[2];
    command->signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (command->signal_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0 ||
        (command->pid = fork()) < 0) {
        error_system(why, "cannot start a process");
        witness_stop(&command->witness);
        prctl(PR_SET_CHILD_SUBREAPER, 0);
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        return false;
    }
    if (command->pid == 0) {
        close(gate[0]);
        exec_when_released(gate[1], argv, &mask, &on_child);
    }
    close(gate[1]);
    command->gate_fd = gate[0];
    env->mode = JOB_SUPERVISED;
    env->job_root = command->pid;
    return true;
}

void command_release(struct command *command)
{
    /* A pipe's other end must see it close when the command closes it. */
    descriptors_close_inherited();
    descriptors_redirect_to_null(STDIN_FILENO);
    descriptors_redirect_to_null(STDOUT_FILENO);
    shutdown(command->gate_fd, SHUT_WR);
    /* The gate closes at exec. Until then the command would be sampled under our name. */
    poll(&(struct pollfd){.fd = command->gate_fd, .events = POLLIN}, 1, EXEC_WAIT_MS);
}

static void note_end(struct command *command, int status)
{
    command->ended = true;
    command->status = status;
    if (recv(command->gate_fd, &command->exec_error, sizeof command->exec_error, MSG_DONTWAIT) <= 0)
        command->exec_error = 0;
}

static bool forget_stranger(struct command *command, pid_list *strangers, pid_t pid)
{
    for (size_t i = 0; i < strangers->count; i++) {
        if (strangers->items[i] == pid) {
            strangers->items[i] = strangers->items[--strangers->count];
            if (pid == command->witness.pid)
                command->witness.pid = -1;
            return true;
        }
    }
    return false;
}

static void reap_exited(struct command *command, struct sampler *sampler)
{
    for (int count = 0; count < (command->ended ? REAPS_AT_END : REAPS_PER_TURN); count++) {
        siginfo_t exited = {0};
        struct reaped_child child;
        if (waitid(P_ALL, 0, &exited, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
            !exited.si_pid || !reap_child(exited.si_pid, &child))
            return;
        if (!forget_stranger(command, command->strangers, child.pid))
            sampler_add_reaped(sampler, &child);
        if (child.pid == command->pid && !command->ended)
            note_end(command, child.status);
    }
    raise(SIGCHLD); /* the rest after the next tick has had its turn */
}

static bool is_pending(int signal)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal);
}

/* The shell sees only us, so we stop when the command has obeyed a stop signal, and not before. */
static void follow_stop(struct command *command)
{
    siginfo_t change = {0};
    if (waitid(P_PID, (id_t)command->pid, &change, WSTOPPED | WCONTINUED | WNOHANG) == 0 &&
        change.si_pid)
        command->stopped = change.si_code != CLD_CONTINUED;
    if (!command->stopped || !command->stop_signal || is_pending(SIGCONT))
        return;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, command->stop_signal);
    signal(command->stop_signal, SIG_DFL);
    raise(command->stop_signal);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    command->stop_signal = 0;
}

static bool is_about_us(const struct signalfd_siginfo *info)
{
    return (pid_t)info->ssi_pid == getpid() ||
           (info->ssi_signo == SIGXCPU && info->ssi_code == SI_KERNEL);
}

static void pass_on(struct command *command, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
        command->stop_signal = signal;
    else if (signal == SIGCONT)
        command->stop_signal = 0;
    command->was_told_to_end |=
        watch_signal_warns_of_end(signal) && (pid_t)info->ssi_pid != command->pid;
    bool arrived = witness_also_got(&command->witness, signal, (pid_t)info->ssi_pid) &&
                   getpgid(command->pid) == getpgrp();
    if (arrived || (pid_t)info->ssi_pid == command->pid)
        return;
    if (info->ssi_code == SI_QUEUE)
        sigqueue(command->pid, signal, (union sigval){.sival_int = info->ssi_int});
    else
        kill(command->pid, signal);
}

void command_handle_signal(struct command *command, struct sampler *sampler)
{
    struct signalfd_siginfo info;
    if (read(command->signal_fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGCHLD)
        reap_exited(command, sampler);
    else if (!is_about_us(&info))
        pass_on(command, &info);
    if (!command->ended)
        follow_stop(command);
}

void command_close(struct command *command)
{
    witness_stop(&command->witness);
    file_close(&command->gate_fd);
    file_close(&command->signal_fd);
}
