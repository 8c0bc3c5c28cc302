/* The columns and rows of /api/jobs.csv. */
#pragma once

#include "lookup/job_facets.h"
#include "lookup/job_groups.h"
#include "render/table.h"

void job_csv_start_jobs(struct table *table);
void job_csv_put_job(struct table *table, const json_t *listing);
/* The columns too. */
void job_csv_put_groups(struct table *table, job_group_list groups, enum job_facet by);
