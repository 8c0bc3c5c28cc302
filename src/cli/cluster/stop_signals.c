#include "cli/cluster/stop_signals.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

static sigset_t stops(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    return set;
}

void stop_signals_hold(void)
{
    sigset_t set = stops();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

bool stop_signals_wait(int64_t timeout_ns)
{
    sigset_t set = stops();
    struct timespec timeout = clock_timespec(timeout_ns);
    return sigtimedwait(&set, NULL, &timeout) >= 0;
}

static void exit_now(int signal)
{
    (void)signal;
    _exit(EXIT_SUCCESS);
}

void stop_signals_exit_at_once(void)
{
    sigset_t set = stops();
    struct sigaction action = {.sa_handler = exit_now};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
