/* The members by which a list of jobs is filtered and grouped. */
#pragma once

#include "cluster/server/exchange.h"
#include "lookup/job_facets.h"
#include "query/store.h"

/* It points into the request. NULL lets all jobs pass, and "" those that lack the member. */
struct job_choice {
    const char *wanted[JOB_FACETS];
};

struct job_choice job_choice_read(const struct request *request);
bool job_choice_is_empty(const struct job_choice *choice);
bool job_choice_has(const struct job_choice *choice, const json_t *listing);
/* The scope, with as much of the choice as a store can use. */
struct scope job_choice_narrow(const struct job_choice *choice, const struct scope *scope);

/* A job has one value, which is "" if it is unknown, but can have several findings. The caller
 * frees them. */
string_list job_facet_values(const json_t *listing, enum job_facet facet);
