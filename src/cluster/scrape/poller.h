/* The thread that scrapes one target, at its own pace. */
#pragma once

#include "cluster/scrape/result.h"
#include "cluster/scrape/target.h"

struct poller;

/* NULL if no thread can be made. */
struct poller *poller_start(const struct scrape_target *target,
                            const struct scrape_options *options, size_t max_series,
                            struct error *why);
/* The latest result, which the caller frees; NULL if none has come since the last call. */
struct scrape_result *poller_take(struct poller *poller);
/* Does not wait for the thread. */
void poller_stop(struct poller *poller);
