/* --scrape: adds the series of Prometheus exporters to the node's snapshot. */
#pragma once

#include "cluster/say.h"
#include "cluster/scrape/target.h"
#include "recording/snapshot.h"

struct scraper;

/* Starts a thread for each target; there may be none. `targets` must outlive it. NULL on failure.
 */
struct scraper *scraper_start(const scrape_target_list *targets,
                              const struct scrape_options *options, say_function *say,
                              struct error *why);
/* Call just after each sampler_take. It adds the latest values, and never waits. */
void scraper_record(struct scraper *scraper, struct snapshot *out);
/* Whether a target's new series are left out, and a new snapshot would make room for them. */
bool scraper_is_full(const struct scraper *scraper);
/* Says that the next snapshot is a new one. */
void scraper_detach(struct scraper *scraper);
void scraper_stop(struct scraper *scraper);
