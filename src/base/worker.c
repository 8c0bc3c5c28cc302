#include "base/worker.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"

/* The default follows `ulimit -s`, which batch jobs set to anything. */
#define STACK_BYTES ((size_t)2 * 1024 * 1024)

static void *run_and_release(void *argument)
{
    struct worker *worker = argument;
    worker->run(worker->state);
    worker_release(worker);
    return NULL;
}

void worker_init(struct worker *worker)
{
    *worker = (struct worker){.users = 1};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->changed, &monotonic);
    pthread_mutex_init(&worker->lock, NULL);
}

void worker_init_owned(struct worker *worker, void (*destroy)(void *), void *state)
{
    worker_init(worker);
    worker->destroy = destroy;
    worker->state = state;
}

bool worker_add_thread(struct worker *worker)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, &attributes, run_and_release, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    worker->users += !failure;
    errno = failure;
    return !failure;
}

bool worker_start(struct worker *worker, void (*run)(void *), void (*destroy)(void *), void *state)
{
    worker_init_owned(worker, destroy, state);
    worker->run = run;
    worker_lock(worker);
    bool has_started = worker_add_thread(worker);
    worker_unlock(worker);
    return has_started;
}

void worker_lock(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
}

void worker_unlock(struct worker *worker)
{
    pthread_mutex_unlock(&worker->lock);
}

void worker_unlock_and_wake(struct worker *worker)
{
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
}

bool worker_wait(struct worker *worker, int64_t deadline_ns)
{
    if (deadline_ns == WORKER_FOREVER)
        return pthread_cond_wait(&worker->changed, &worker->lock) == 0;
    struct timespec deadline = clock_timespec(deadline_ns);
    return pthread_cond_timedwait(&worker->changed, &worker->lock, &deadline) == 0;
}

bool worker_await(struct worker *worker, const bool *flag, int64_t deadline_ns)
{
    while (!*flag && worker_wait(worker, deadline_ns))
        continue;
    return *flag;
}

void worker_set_flag(struct worker *worker, bool *flag)
{
    worker_lock(worker);
    *flag = true;
    worker_unlock_and_wake(worker);
}

bool worker_await_flag(struct worker *worker, const bool *flag, int64_t deadline_ns)
{
    worker_lock(worker);
    bool is_set = worker_await(worker, flag, deadline_ns);
    worker_unlock(worker);
    return is_set;
}

void worker_release(struct worker *worker)
{
    worker_lock(worker);
    bool last = --worker->users == 0;
    worker_unlock(worker);
    if (!last)
        return;
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
    worker->destroy(worker->state);
}
