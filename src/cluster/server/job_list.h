/* The replies of /api/jobs and /api/jobs.csv, as docs/dashboards.md describes them. If the store
 * fails, each function leaves the reply as it was. */
#pragma once

#include "cluster/server/exchange.h"
#include "lookup/job_query.h"

/* Both fill in the query's taker. */
void job_list_reply_json(struct store *store, struct job_query query, struct reply *reply,
                         struct error *why);
/* A row for each job, or for each group, however many the query asks for. */
void job_list_reply_csv(struct store *store, struct job_query query, struct reply *reply,
                        struct error *why);
