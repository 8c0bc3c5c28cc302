/* Filters rows of the table of jobs, counts them, and adds them up. */
#pragma once

#include "cluster/folder/job_table.h"

/* Fills in the answer, and returns the rows to list, which need the table no more. It drops the
 * rows that do not pass from `all`. */
chosen_job_list job_sums_answer(struct table_rows *all, const struct job_query *query,
                                struct job_answer *out);
