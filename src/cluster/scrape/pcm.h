/* Intel PCM's sensor server, which gives each count for every thread, every socket and the system.
 */
#pragma once

#include "cluster/scrape/mapping.h"

/* `row` may be NULL. */
bool pcm_owns(const struct scraped *sample, const struct mapping *row);
/* Adds the sample if it is of the one level that is kept. */
bool pcm_add(struct scrape_result *result, struct scraped sample, const struct mapping *row,
             struct error *why);
