/* The queries behind a `job_query`. They read the narrow columns of `job_totals`, and only the last
 * reads any JSON. Their text belongs to the scope's pool. */
#pragma once

#include "cluster/clickhouse/sql.h"
#include "lookup/job_query.h"

struct sql_job_list {
    const struct sql_scope *scope;
    const struct job_query *query;
    int64_t now_s;                  /* tells which jobs run, alike in all queries */
    const char *least_id, *most_id; /* from sql_job_id_range, or NULL */
};

/* Columns: the least and the highest id of the jobs in the range, whatever the filters. Ids mostly
 * rise with time, so with these the other queries merge only a part of the table. */
const char *sql_job_id_range(const struct sql_job_list *list);
/* Columns: the number of jobs. */
const char *sql_job_count(const struct sql_job_list *list);
/* Columns: a job_facet as UInt8, a string of that facet, and the number of jobs that have it. */
const char *sql_job_choices(const struct sql_job_list *list);
/* The most wasteful first. Columns: the key, and then the totals: the number of jobs, each of
 * JOB_GROUP_SUMS and JOB_GROUP_MEANS, the finding, and waste_is_upper_bound as UInt8. */
const char *sql_job_groups(const struct sql_job_list *list);
/* The most wasteful jobs, without the tasks of arrays if those are folded. Columns: job, waste. */
const char *sql_job_ids(const struct sql_job_list *list);
/* The most wasteful arrays. Columns: array_id, the totals, the most wasteful task,
 * memory_peak_bytes, an array of states, and one with the number of tasks in each. */
const char *sql_job_arrays(const struct sql_job_list *list);
/* Those of these jobs that still pass the filters, in no order. Columns: job, json, details. */
const char *sql_job_listings(const struct sql_job_list *list, const string_list *ids);
