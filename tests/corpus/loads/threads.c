/* Threads that do the same work with and without getting in each other's way. */
#include "load.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define MOST_THREADS 64

static pthread_mutex_t accounts[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static atomic_long steps_done, threads_started, arrivals, last_round = -1;
static pthread_barrier_t barrier;
static long thread_count, steps, total_steps;
static bool only_spins, only_exchanges, holds_briefly;

static void *independent(void *unused)
{
    long done = 0;
    for (; load_progress() < 1; done += steps)
        load_compute(1, steps);
    steps_done += done;
    return unused;
}

static void *locked(void *unused)
{
    long done = 0;
    for (; load_progress() < 1; done += steps) {
        pthread_mutex_lock(&accounts[0]);
        load_compute(1, steps);
        pthread_mutex_unlock(&accounts[0]);
    }
    steps_done += done;
    return unused;
}

/* Each thread adds so much to a shared total at a time. */
static void *counting(void *unused)
{
    while (load_progress() < 1)
        for (int i = 0; i < 1000; i++) {
            load_compute(1, steps);
            pthread_mutex_lock(&accounts[0]);
            total_steps += steps;
            pthread_mutex_unlock(&accounts[0]);
        }
    return unused;
}

/* Most of the time goes to taking the locks, but none is ever waited for. */
static void *bucket_locked(void *unused)
{
    static struct {
        _Alignas(64) atomic_flag is_taken;
        long count;
    } buckets[1 << 18];
    uint32_t hash = (uint32_t)(uintptr_t)&hash;
    long done = 0;
    for (; load_progress() < 1; done += steps) {
        for (long step = 0; step < steps; step++) {
            hash = hash * 1664525 + 1013904223;
            while (atomic_flag_test_and_set(&buckets[hash >> 14].is_taken))
                continue;
            buckets[hash >> 14].count++;
            atomic_flag_clear_explicit(&buckets[hash >> 14].is_taken, memory_order_release);
        }
    }
    steps_done += done;
    return unused;
}

/* The lock is held for all of the steps, or only after them. */
static void *spin_locked(void *unused)
{
    static atomic_bool is_taken;
    long done = 0;
    for (; load_progress() < 1; done += steps) {
        load_compute(1, holds_briefly ? steps : steps / 50);
        if (only_exchanges)
            while (atomic_exchange(&is_taken, true))
                continue;
        else
            while (atomic_exchange(&is_taken, true))
                while (is_taken)
                    continue;
        load_compute(1, holds_briefly ? steps / 50 : steps);
        is_taken = false;
    }
    steps_done += done;
    return unused;
}

/* The threads share each round's steps, and wait for each other by yielding or by spinning. */
static void *lockstep(void *unused)
{
    bool is_first = threads_started++ == 0;
    for (long round = 1; last_round < 0 || round <= last_round; round++) {
        load_compute(1, steps / thread_count);
        if (is_first && load_progress() >= 1)
            last_round = round;
        long awaited = round * thread_count;
        for (arrivals++; !only_spins && arrivals < awaited;)
            sched_yield();
        while (arrivals < awaited)
            continue;
        if (is_first)
            steps_done += steps;
    }
    return unused;
}

/* After a fifth of the time, every second thread takes the two locks in the other order. */
static void *deadlock(void *unused)
{
    long number = threads_started++;
    while (load_progress() < 0.2)
        load_compute(1, steps);
    for (;;) {
        pthread_mutex_lock(&accounts[number % 2]);
        load_compute(1, steps);
        pthread_mutex_lock(&accounts[1 - number % 2]);
        pthread_mutex_unlock(&accounts[0]);
        pthread_mutex_unlock(&accounts[1]);
    }
    return unused;
}

/* The barrier counts on one thread more than there are. */
static void *miscounted(void *unused)
{
    while (load_progress() < 0.2)
        load_compute(1, steps);
    pthread_barrier_wait(&barrier);
    return unused;
}

/* Threads inherit this from the one that makes them. */
static void bind_to_current_core(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        err(1, "sched_setaffinity");
}

int main(int argc, char **argv)
{
    load_begin(
        argc == 4,
        "threads "
        "independent|bound|locked|counting|spin-locked[-briefly|-exchanging]|lockstep[-spinning]|"
        "deadlock|miscounted THREADS STEPS");
    only_spins = strcmp(argv[1], "lockstep-spinning") == 0;
    only_exchanges = strcmp(argv[1], "spin-locked-exchanging") == 0;
    holds_briefly = strcmp(argv[1], "spin-locked-briefly") == 0;
    thread_count = atol(argv[2]);
    steps = atol(argv[3]);
    if (thread_count < 1 || thread_count > MOST_THREADS)
        errx(2, "use 1 to %d threads", MOST_THREADS);

    void *(*work)(void *) = independent;
    if (strcmp(argv[1], "bound") == 0)
        bind_to_current_core();
    else if (strcmp(argv[1], "locked") == 0)
        work = locked;
    else if (strcmp(argv[1], "counting") == 0)
        work = counting;
    else if (strcmp(argv[1], "spin-locked") == 0 || holds_briefly || only_exchanges)
        work = spin_locked;
    else if (strcmp(argv[1], "bucket-locked") == 0)
        work = bucket_locked;
    else if (strcmp(argv[1], "lockstep") == 0 || only_spins)
        work = lockstep;
    else if (strcmp(argv[1], "deadlock") == 0)
        work = deadlock;
    else if (strcmp(argv[1], "miscounted") == 0)
        work = miscounted;
    else if (strcmp(argv[1], "independent") != 0)
        errx(2, "unknown mode %s", argv[1]);

    pthread_barrier_init(&barrier, NULL, (unsigned)thread_count + 1);
    pthread_t threads[MOST_THREADS];
    long count = thread_count;
    for (long index = 0; index < count; index++)
        if (pthread_create(&threads[index], NULL, work, NULL) != 0)
            errx(1, "cannot start a thread");
    for (long index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
    printf("%ld\n", steps_done + total_steps);
    return 0;
}
