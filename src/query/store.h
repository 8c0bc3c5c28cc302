/* What the dashboards ask of a folder of recordings, or of ClickHouse. Any thread may ask. */
#pragma once

#include "base/json.h"
#include "config/measure.h"
#include "query/flame.h"

/* Times are in seconds since 1970: from `from_s`, up to but not including `to_s`. */
struct scope {
    string_list hosts; /* none for all */
    string_list gpus;  /* values of the label "gpu"; none for all. Series without it pass */
    const char *job;   /* NULL for the node's series and all jobs' */
    int64_t from_s, to_s;
    int64_t step_s; /* steps start at its multiples; 0 for one step over the whole range */
};

struct store_line {
    string_list keys;  /* the values of the measure's `by` */
    double *values;    /* one for each step; NaN where there is none */
    double *covered_s; /* the time that the terms' series cover in each step, added up */
};

struct store_lines {
    int64_t first_s; /* where the first step starts */
    size_t steps;
    ARRAY(struct store_line) lines; /* in the natural order of their keys */
};

struct store;

/* Each returns false or NULL on failure. The caller owns what it is given. */
struct store_methods {
    bool (*measure)(struct store *, const struct measure *, const struct scope *,
                    struct store_lines *out, struct error *why);
    /* All that are known, as objects: host, first, last, cpus, memory_bytes, gpus, unavailable. */
    json_t *(*hosts)(struct store *, struct error *why);
    /* Those that ran in the scope, most wasteful first, at most `limit`; see insight/job_row.h. */
    json_t *(*jobs)(struct store *, const struct scope *, size_t limit, struct error *why);
    /* Adds the scope's stacks to an empty flame, in one span. */
    bool (*flame)(struct store *, const struct scope *, struct flame *out, struct error *why);
    void (*close)(struct store *);
};

struct store {
    const struct store_methods *methods;
};

void store_lines_free(struct store_lines *lines);
/* It finds recordings in the folder and in those directly below it, and follows their growth. */
struct store *store_open_folder(const char *path, struct error *why);
