/* The columns of `job_totals` by which a list of jobs is filtered and added up without reading any
 * job's JSON. */
#pragma once

#include "job/file.h"

// clang-format off
/* For tables.c, which defines PLAIN and REPEATED. `gaps` has the start and the end of each time
 * between the other two that no recording covers. `state` is what it will be without news. */
#define JOB_LIST_COLUMNS \
    PLAIN("recorded_from", "DateTime"), PLAIN("recorded_to", "DateTime"), \
    PLAIN("gaps", "Array(UInt32)"), PLAIN("running_until", "DateTime"), REPEATED("state"), \
    REPEATED("partition"), PLAIN("array_id", "String"), REPEATED("finding_ids"), \
    REPEATED("main_finding"), PLAIN("has_several_users", "UInt8"), \
    PLAIN("waste_is_upper_bound", "UInt8"), PLAIN("granted_core_seconds", "Float64"), \
    PLAIN("memory_efficiency", "Float64")
// clang-format on

/* `listing` is what job_json_listing made of the files. */
void job_list_columns_put(struct buffer *row, const json_t *listing, job_file_list files);
