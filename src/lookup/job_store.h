/* A place in which jobs can be found by their ids: the user's history, a folder, or ClickHouse. */
#pragma once

#include "lookup/job_names.h"
#include "lookup/job_row.h"

struct job_filter {
    const char *user, *account; /* NULL for any */
    int64_t since_s;            /* the job still ran at this time, or later; 0 for any */
    bool needs_listings;        /* else a row may lack its own */
    bool allows_unmade;         /* rows that would take long may be left to be made from `find` */
};

/* The caller owns what these append. */
struct job_store {
    char *place; /* for messages, such as "the folder /x" */
    /* The files of all jobs with these ids. Finding none is no failure. A file without a path has
     * lost its recording. */
    bool (*find)(struct job_store *, job_id_list ids, job_file_list *out, struct error *why);
    /* A row for each job. It may also give rows that the filter refuses. */
    bool (*list)(struct job_store *, const struct job_filter *, job_row_list *out,
                 struct error *why);
    /* A store that gives unmade rows has this, which makes the rows of those jobs from its own
     * files. It follows `list`. */
    void (*make)(struct job_store *, job_id_list ids, bool needs_listings, job_row_list *out);
    /* A store that has these keeps rows that were merged from several stores, by the sum of their
     * versions. `recall` follows `list`, and is false without such a row. */
    bool (*recall)(struct job_store *, const char *id, uint64_t version, job_row_list *out);
    void (*remember)(struct job_store *, job_row_list rows);
    void (*close)(struct job_store *);
    bool packs_tasks; /* `find` leaves the signals of a large array packed */
    char *failure;    /* once it has failed. It is not asked again, since that may take long */
};

typedef ARRAY(struct job_store *) job_store_list;

/* Stands for a store that could not be opened. */
struct job_store *job_store_failed(const struct error *why);

/* What all the stores have of these jobs, with the scheduler's word on how they ended. A recording
 * that several hold is given once. False if a store failed; the others are still asked. */
bool job_stores_find(job_store_list stores, job_id_list ids, job_file_list *out, struct error *why);
/* The same for single jobs by their own ids, of which `files` may have some already. */
void job_stores_complete(job_store_list stores, job_id_list ids, job_file_list *files);
/* A row for each job that passes the filter. One that is in several stores, or that lacks a told
 * state, is made anew from the files of them all. It fails in the same way. */
bool job_stores_list(job_store_list stores, const struct job_filter *filter,
                     const json_t *thresholds, job_row_list *out, struct error *why);
/* Those that have not failed, as in "the folder /x or your history (/y)", or else NULL. The caller
 * frees it. */
char *job_stores_name_places(job_store_list stores);
void job_stores_close(job_store_list *stores);
