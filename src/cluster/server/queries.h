/* Runs what asks the store on threads of its own, so that a reply is never later than a deadline.
 */
#pragma once

#include "base/worker.h"
#include "cluster/server/exchange.h"

#define QUERIES_MOST 16

typedef void query_function(void *context, const struct request *, struct reply *);

struct queries {
    struct worker lock;
    size_t running; /* with those that are no longer waited for */
    bool is_stopping;
    int64_t timeout_ns;
};

void queries_init(struct queries *queries, int64_t timeout_ns);
/* Takes over the request's contents. */
void queries_run(struct queries *, query_function *, void *context, struct request *,
                 struct reply *);
/* Answers all who wait, and refuses the rest. False if some still run, and need their context. */
bool queries_stop(struct queries *queries);
