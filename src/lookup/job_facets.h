/* The members by which a list of jobs is filtered and grouped. */
#pragma once

#include "base/json.h"
#include "base/text.h"

enum job_facet {
    FACET_USER,
    FACET_ACCOUNT,
    FACET_PARTITION,
    FACET_STATE,
    FACET_FINDING,
    FACET_ARRAY,
    JOB_FACETS,
};

/* As the API's arguments name them. */
extern const char *const job_facet_names[JOB_FACETS];

#define JOB_FACET_RUNNING "running"

/* It owns its strings. */
struct job_facets {
    /* "" if it is unknown. That of FACET_FINDING has each finding's id once, with spaces between.
     */
    char *of[JOB_FACETS];
    bool has_several_users; /* whose jobs got the same id, and so were merged */
};

/* From an object as job_json_listing or /api/jobs gives it. */
void job_facets_read(struct job_facets *facets, const json_t *listing);
void job_facets_free(struct job_facets *facets);

/* Takes the next value off one of those strings. Only the findings can be several, and a job
 * without any has the value "". False after the last. */
bool job_facet_next_value(enum job_facet facet, const char **rest, struct text *value);
