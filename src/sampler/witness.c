#include "sampler/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "sampler/side_process.h"

#define WITNESS_NAME "jv-signals"
/* Slurm and systemd signal a job's processes one after another. */
#define STRAGGLER_WAIT_NS (20 * NS_PER_MS)
#define ANSWER_WAIT_MS 1000

struct question {
    int signal;
    pid_t sender;
};

/* One from another sender was meant for the witness alone, as by `pkill -P`, and is dropped. */
static bool takes_signal(struct question question)
{
    sigset_t wanted;
    siginfo_t info;
    sigemptyset(&wanted);
    sigaddset(&wanted, question.signal);
    struct timespec patience = clock_timespec(STRAGGLER_WAIT_NS);
    while (sigtimedwait(&wanted, &info, &patience) == question.signal)
        if (info.si_pid == question.sender)
            return true;
    return false;
}

static _Noreturn void answer_questions(int fd)
{
    side_process_rename(WITNESS_NAME); /* else `pkill jobvitals` passes for a signal to the group */
    descriptors_close_inherited();
    prctl(PR_SET_DUMPABLE, 0); /* hides our executable from pidof */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        close(stream);

    for (struct question question; read(fd, &question, sizeof question) == sizeof question;) {
        unsigned char got = takes_signal(question);
        if (write(fd, &got, 1) != 1)
            break;
    }
    _exit(0);
}

void witness_start(struct witness *witness)
{
    int ends[2];
    *witness = (struct witness){.pid = -1, .fd = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    witness->pid = fork();
    if (witness->pid == 0) {
        close(ends[0]);
        answer_questions(ends[1]);
    }
    close(ends[1]);
    witness->fd = ends[0];
}

bool witness_also_got(struct witness *witness, int signal, pid_t sender)
{
    struct question question = {signal, sender};
    unsigned char got = 0;
    struct pollfd answer = {.fd = witness->fd, .events = POLLIN};
    if (witness->fd < 0)
        return false;
    if (send(witness->fd, &question, sizeof question, MSG_NOSIGNAL) != sizeof question ||
        TEMP_FAILURE_RETRY(poll(&answer, 1, ANSWER_WAIT_MS)) != 1 ||
        read(witness->fd, &got, 1) != 1)
        file_close(&witness->fd); /* a late answer would be taken for the next one */
    return got;
}

void witness_stop(struct witness *witness)
{
    file_close(&witness->fd);
    if (witness->pid > 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    witness->pid = -1;
}
