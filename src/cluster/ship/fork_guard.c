#include "cluster/ship/fork_guard.h"

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

/* A request that takes longer is waiting for the network, and then it holds no lock. */
#define LONGEST_WAIT_NS (500 * NS_PER_MS)

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_guard;

static void before_fork(void)
{
    struct timespec deadline = clock_timespec(clock_read_ns(CLOCK_REALTIME) + LONGEST_WAIT_NS);
    has_guard = pthread_mutex_timedlock(&guard, &deadline) == 0;
}

static void in_parent(void)
{
    if (has_guard)
        pthread_mutex_unlock(&guard);
}

static void in_child(void)
{
    pthread_mutex_init(&guard, NULL);
}

static void install(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void fork_guard_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    pthread_mutex_lock(&guard);
}

void fork_guard_leave(void)
{
    pthread_mutex_unlock(&guard);
}
