/* A question to a store about the jobs in a scope, and its answer. Every count and total is of all
 * the jobs that pass the filters, however few are listed. */
#pragma once

#include "lookup/job_facets.h"
#include "lookup/job_groups.h"
#include "query/store.h"

#define JOB_QUERY_MOST_CHOICES 10000

struct value_count {
    const char *value;
    size_t jobs;
};

typedef ARRAY(struct value_count) value_count_list;

/* Those of an array's tasks that pass the filters, if they are several. */
struct folded_array {
    struct job_group totals;
    value_count_list states;
    double memory_peak_bytes; /* the highest */
};

/* It borrows both. The listing is an object as /api/jobs gives it. With an array, it is that of the
 * most wasteful task. */
typedef void job_taker(void *context, struct text listing, const struct folded_array *array);

struct job_query {
    struct scope scope;
    const char *wanted[JOB_FACETS]; /* NULL lets all jobs pass, and "" those that lack the member */
    bool needs_single_user;         /* leaves out the jobs that have several */
    size_t most_rows;               /* jobs and folded arrays together, the most wasteful first */
    bool folds_arrays;
    bool counts; /* without it, `matched` may be 0 */
    bool
        lists_all_or_none; /* lists nothing if more than `most_rows` jobs pass. It needs `counts` */
    bool lists_choices;
    size_t most_groups; /* 0 for none */
    enum job_facet by;
    job_taker *take; /* is given each row in order. It has its details if the scope is one job */
    void *context;
};

/* Zero is an empty one. All its strings are in its pool. */
struct job_answer {
    size_t matched;
    job_group_list groups;                 /* the most wasteful first */
    value_count_list choices[FACET_ARRAY]; /* a value can be there more than once */
    struct pool pool;
};

/* A row that a store is about to list. It owns only the list of its states. */
struct chosen_job {
    const char *id; /* of the job, or of the array's most wasteful task */
    double waste;
    struct folded_array array; /* it counts only if it has several jobs */
    const char *listing;       /* these two are the store's, to find the listing by */
    uint64_t key;
};

typedef ARRAY(struct chosen_job) chosen_job_list;

/* Sorts them as a query lists them, and keeps at most so many. */
void chosen_jobs_keep_first(chosen_job_list *rows, size_t most);
/* Hands it to the query's taker. */
void chosen_job_give(const struct chosen_job *row, const struct job_query *query,
                     struct text listing);
void chosen_jobs_free(chosen_job_list *rows);

/* Whether a job's string for this facet passes the query's filter. */
bool job_query_wants(const struct job_query *query, enum job_facet facet, const char *values);
bool job_query_passes(const struct job_query *query, const struct job_facets *facets);

/* Counts so many jobs, which have this string for the facet, among the choices. */
void job_answer_add_choice(struct job_answer *answer, enum job_facet facet, const char *values,
                           size_t jobs);
/* A new object with the number of jobs of each value; at most the JOB_QUERY_MOST_CHOICES most
 * frequent. It reorders the list. */
json_t *value_counts_json(value_count_list counts);
void job_answer_free(struct job_answer *answer);

/* A store's method `jobs`, made from `query_jobs`. */
json_t *job_query_collect(struct store *store, const struct scope *scope, size_t limit,
                          struct error *why);
