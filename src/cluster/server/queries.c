#include "cluster/server/queries.h"

#include "base/clock.h"

struct query {
    struct worker worker;
    struct queries *all;
    struct request request;
    struct reply reply;
    bool is_done; /* under the lock of `all` */
};

static void run(void *state)
{
    struct query *query = state;
    api_answer(query->all->api, &query->request, &query->reply);
    worker_lock(&query->all->lock);
    query->is_done = true;
    query->all->running--;
    pthread_cond_broadcast(&query->all->lock.changed);
    worker_unlock(&query->all->lock);
}

static void destroy(void *state)
{
    struct query *query = state;
    request_free(&query->request);
    reply_free(&query->reply);
    free(query);
}

static void start_and_wait(struct query *query, int64_t deadline_ns, struct reply *reply)
{
    struct queries *all = query->all;
    if (!worker_start(&query->worker, run, destroy, query)) {
        reply_with_error(reply, HTTP_BUSY, "the server cannot start another thread");
        return;
    }
    all->running++;
    while (!query->is_done && !all->is_stopping && worker_wait(&all->lock, deadline_ns))
        continue;
    if (query->is_done) {
        *reply = query->reply;
        query->reply = (struct reply){0};
    } else if (!all->is_stopping) {
        reply_with_error(reply, HTTP_TIMEOUT,
                         "no answer came within %g s; choose a shorter range or fewer hosts",
                         (double)all->timeout_ns / NS_PER_SECOND);
    }
}

void queries_run(struct queries *all, struct request *request, struct reply *reply)
{
    int64_t deadline_ns = clock_now_ns() + all->timeout_ns;
    worker_lock(&all->lock);
    while (all->running >= QUERIES_MOST && !all->is_stopping &&
           worker_wait(&all->lock, deadline_ns))
        continue;
    if (all->running < QUERIES_MOST && !all->is_stopping) {
        struct query *query = alloc_zeroed(1, sizeof *query);
        *query = (struct query){.all = all, .request = *request};
        *request = (struct request){0};
        start_and_wait(query, deadline_ns, reply);
        worker_release(&query->worker);
    }
    if (!reply->status && all->is_stopping)
        reply_with_error(reply, HTTP_BUSY, "the server is stopping");
    else if (!reply->status)
        reply_with_error(reply, HTTP_BUSY, "the store is still busy with %d other queries",
                         QUERIES_MOST);
    worker_unlock(&all->lock);
}

bool queries_stop(struct queries *queries)
{
    worker_lock(&queries->lock);
    queries->is_stopping = true;
    bool is_idle = !queries->running;
    worker_unlock_and_wake(&queries->lock);
    return is_idle;
}
