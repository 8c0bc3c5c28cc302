/* Runs what asks the store on threads of its own, so that a reply is never later than a deadline.
 */
#pragma once

#include "base/worker.h"
#include "cluster/server/api.h"

#define QUERIES_MOST 16

/* Zero is valid, with the last two members set and after worker_init on `lock`. */
struct queries {
    struct worker lock;
    size_t running; /* with those that are no longer waited for */
    bool is_stopping;
    const struct api *api;
    int64_t timeout_ns;
};

/* Takes over the request's contents. */
void queries_run(struct queries *, struct request *, struct reply *);
/* Answers all who wait, and refuses the rest. False if some still run, and need `api`. */
bool queries_stop(struct queries *queries);
