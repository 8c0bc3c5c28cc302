/* What the parts of the folder's store share. */
#pragma once

#include "cluster/folder/cache.h"
#include "cluster/folder/catalog.h"

struct folder {
    struct store store;
    struct catalog *catalog;
    struct cache *cache;
    struct job_table *jobs;
    json_t *thresholds;
};

bool folder_measure(struct store *store, const struct measure *measure, const struct scope *scope,
                    struct store_lines *out, struct error *why);
bool folder_query_jobs(struct store *store, const struct job_query *query, struct job_answer *out,
                       struct error *why);
bool folder_flame(struct store *store, const struct scope *scope, struct flame *out,
                  struct error *why);
