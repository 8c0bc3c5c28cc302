#include "cluster/scrape/poller.h"

#include <math.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/worker.h"
#include "cluster/scrape/cores.h"
#include "cluster/scrape/fetch.h"

/* dcgm-exporter reads its GPUs every 30 s. Values that stand for longer are really constant. */
#define MOST_CACHED_NS (65 * NS_PER_SECOND)

struct poller {
    struct worker worker;
    struct fetch *fetch;
    int64_t interval_ns;
    size_t max_series;
    atomic_bool is_cancelled;
    _Atomic(struct scrape_result *) latest;
    /* Of the values that the exporter caches: a digest, and when they were new. */
    unsigned long cached_digest;
    int64_t cached_ns;
    struct core_sums core_sums;
};

/* Otherwise a counter would stand still for 29 s, and then grow at 30 times its rate. The order of
 * dcgm-exporter's lines changes, so the digest is a sum. */
static void date_cached_values(struct poller *poller, struct scrape_result *result)
{
    unsigned long digest = 0;
    EACH (value, result->values)
        if (value->is_cached)
            digest += crc32(0, (const Bytef *)&value->number, sizeof value->number);
    if (!digest)
        return;
    if (digest != poller->cached_digest || result->read_ns - poller->cached_ns > MOST_CACHED_NS)
        poller->cached_ns = result->read_ns;
    poller->cached_digest = digest;
    EACH (value, result->values)
        if (value->is_cached && isnan(value->time_s))
            value->time_s = (double)poller->cached_ns / 1e9;
}

static void run(void *state)
{
    struct poller *poller = state;
    for (int64_t due_ns = clock_now_ns(); !poller->is_cancelled;) {
        int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        struct scrape_result *result = scrape_result_new(poller->max_series);
        fetch_scrape(poller->fetch, result);
        date_cached_values(poller, result);
        cores_add_sums(result, &poller->core_sums);
        scrape_result_free(atomic_exchange(&poller->latest, result));

        int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
        int64_t rested_ns = clock_now_ns() + SCRAPE_REST_FACTOR * cpu_ns;
        due_ns += ((rested_ns - due_ns) / poller->interval_ns + 1) * poller->interval_ns;
        worker_lock(&poller->worker);
        while (!poller->is_cancelled && worker_wait(&poller->worker, due_ns))
            continue;
        worker_unlock(&poller->worker);
    }
}

static void destroy(void *state)
{
    struct poller *poller = state;
    scrape_result_free(poller_take(poller));
    fetch_close(poller->fetch);
    core_sums_free(&poller->core_sums);
    free(poller);
}

struct poller *poller_start(const struct scrape_target *target,
                            const struct scrape_options *options, size_t max_series,
                            struct error *why)
{
    struct poller *poller = alloc_zeroed(1, sizeof *poller);
    poller->fetch = fetch_open(target, options->timeout_ns, options->netrc, &poller->is_cancelled);
    poller->interval_ns = options->interval_ns;
    poller->max_series = max_series;
    if (worker_start(&poller->worker, run, destroy, poller))
        return poller;
    error_system(why, "cannot start a thread to scrape %s", target->instance);
    worker_release(&poller->worker);
    return NULL;
}

struct scrape_result *poller_take(struct poller *poller)
{
    return atomic_exchange(&poller->latest, NULL);
}

void poller_stop(struct poller *poller)
{
    worker_lock(&poller->worker);
    poller->is_cancelled = true;
    worker_unlock_and_wake(&poller->worker);
    worker_release(&poller->worker);
}
