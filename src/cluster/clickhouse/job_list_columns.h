/* The columns of `job_totals` by which a list of jobs is filtered and added up without reading any
 * job's JSON. tables.c lists them. */
#pragma once

#include "job/file.h"

/* `listing` is what job_json_listing made of the files. */
void job_list_columns_put(struct buffer *row, const json_t *listing, job_file_list files);
