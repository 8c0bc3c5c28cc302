/* One job in a list of jobs: what a table shows and adds up, beside all that /api/jobs answers. */
#pragma once

#include "job/file.h"
#include "recording/wire.h"

// clang-format off
/* Each is named as in the listing. The history stores them in this order. */
#define JOB_ROW_TEXTS(X) \
    X(job) X(label) X(user) X(account) X(name) X(state) X(scheduler_state)
#define JOB_ROW_FIGURES(X) \
    X(start) X(last) X(exit_code) X(wall_seconds) X(cpu_seconds) X(granted_core_seconds) \
    X(idle_core_seconds) X(core_efficiency) X(memory_peak_bytes) X(memory_limit_bytes) \
    X(memory_efficiency) X(gpu_seconds) X(gpu_busy_seconds) X(idle_gpu_seconds) \
    X(gpu_utilization) X(waste)
// clang-format on

/* It owns its strings. What is unknown is "" or NaN. */
struct job_row {
#define X(key) char *key;
    JOB_ROW_TEXTS(X)
#undef X
#define X(key) double key;
    JOB_ROW_FIGURES(X)
#undef X
    char *finding;             /* the id of its first problem, or else of its first note */
    bool waste_is_upper_bound; /* since some of its CPU time may have been missed */
    bool stops_early;          /* the job went on after what was recorded */
    bool lacks_nodes;          /* some of its nodes were not recorded */
    bool is_unmade;            /* it has only `job` and `version` */
    uint64_t version;          /* changes with what its store has of the job */
    bool lacks_told_state;     /* its store made it before the scheduler knew how the job ended */
    char *listing;             /* as JSON; may be NULL unless the filter asked for it */
};

typedef ARRAY(struct job_row) job_row_list;

/* From an object as /api/jobs gives it. */
void job_row_of_listing(struct job_row *row, const json_t *listing);
/* The same, but `listing` stays NULL. */
void job_row_read(struct job_row *row, const json_t *listing);
/* A new string with the listing, as the API writes it. */
char *job_row_listing_text(const json_t *listing);
/* Merges and judges the files of one job. */
void job_row_of_files(struct job_row *row, job_file_list files, const json_t *thresholds);
/* Adds a row for each job that the files belong to. It sorts the list. */
void job_rows_add_files(job_row_list *rows, job_file_list files, const json_t *thresholds);
/* The bytes of a row in a folder's index, which lack its `listing` and `version`. */
void job_row_put(struct buffer *out, const struct job_row *row);
void job_row_get(struct wire_input *in, struct job_row *row);
bool job_row_is_running(const struct job_row *row);
void job_row_free(struct job_row *row);
void job_rows_free(job_row_list *rows);
