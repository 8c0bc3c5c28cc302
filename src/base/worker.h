/* A detached thread for work that can block, with state that it shares with its owner.
 *
 * The owner never joins it. Each side releases the worker when done, and the last one destroys
 * the state, so a thread stuck in a driver or a file system holds nobody up. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define WORKER_FOREVER INT64_MAX

struct worker {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int users;
    void (*run)(void *state);
    void (*destroy)(void *state);
    void *state;
};

/* `worker` is a member of `state`. If no thread can be made, errno says why, and the owner must
 * still release the worker. */
bool worker_start(struct worker *worker, void (*run)(void *), void (*destroy)(void *), void *state);
/* Starts one more thread on the same work. Call with the lock held. */
bool worker_add_thread(struct worker *worker);
/* Only the lock and the waiting, for state that lasts as long as the process. */
void worker_init(struct worker *worker);
/* The same for state that worker_release is to destroy. */
void worker_init_owned(struct worker *worker, void (*destroy)(void *), void *state);
void worker_lock(struct worker *worker);
void worker_unlock(struct worker *worker);
void worker_unlock_and_wake(struct worker *worker);
/* Call with the lock held. False once the monotonic deadline has passed. */
bool worker_wait(struct worker *worker, int64_t deadline_ns);
/* The same, until the flag is set. Returns the flag. */
bool worker_await(struct worker *worker, const bool *flag, int64_t deadline_ns);
/* These two take the lock themselves. */
void worker_set_flag(struct worker *worker, bool *flag);
bool worker_await_flag(struct worker *worker, const bool *flag, int64_t deadline_ns);
void worker_release(struct worker *worker);
