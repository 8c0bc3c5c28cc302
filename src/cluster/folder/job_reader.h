/* Merges and judges a job from its files. A running job's recordings are read as they grow, and
 * never twice. */
#pragma once

#include "base/intern.h"
#include "cluster/folder/folder.h"

struct read_job {
    json_t *listing; /* a new one, as job_json_listing gives it; NULL if there are no samples */
    bool is_whole;   /* each file could be opened */
    bool is_damaged;
};

/* For each id in turn, the job's files as of the last scan. The caller frees each, and the list. */
file_selection *job_reader_select(struct folder *folder, const struct intern *ids);
/* Drops the copies among a job's files, and orders the rest as the next two functions need. */
void job_reader_order(file_selection *files);
/* If the job `is_alone`, its files are read side by side. */
struct read_job job_reader_read(struct folder *folder, file_selection files, bool is_alone);
/* A new object as /api/job gives it, or NULL. It is cached, since a page asks once for a panel. */
json_t *job_reader_read_details(struct folder *folder, file_selection files);
