/* The store's method `query_jobs`. */
#pragma once

#include "lookup/job_query.h"

bool clickhouse_query_jobs(struct store *store, const struct job_query *query,
                           struct job_answer *out, struct error *why);
