/* One target's HTTP connection, which is kept between scrapes. */
#pragma once

#include <stdatomic.h>

#include "cluster/scrape/result.h"
#include "cluster/scrape/target.h"

struct fetch;

/* `netrc` may be NULL. A scrape ends within about a second once `is_cancelled` is set. */
struct fetch *fetch_open(const struct scrape_target *target, int64_t timeout_ns, const char *netrc,
                         const atomic_bool *is_cancelled);
/* Blocks for up to the time limit. */
void fetch_scrape(struct fetch *fetch, struct scrape_result *result);
void fetch_close(struct fetch *fetch);
/* Whether a connection between these two numeric addresses stays on this machine. */
bool fetch_is_local(const char *ours, const char *theirs);
