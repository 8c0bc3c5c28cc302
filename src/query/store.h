/* What the dashboards ask of a folder of recordings, or of ClickHouse. Any thread may ask. */
#pragma once

#include "base/json.h"
#include "config/measure.h"
#include "query/flame.h"

/* What one request may ask for. Values are steps times lines. */
#define STORE_MAX_STEPS 10000
#define STORE_MAX_LINES 100000
#define STORE_MAX_VALUES 1000000
#define STORE_MAX_DAYS 3660
#define STORE_MAX_JOBS 10000
#define STORE_MAX_JOBS_EXPORTED 100000
#define STORE_MAX_CALLS 2000000

/* Times are in seconds since 1970: from `from_s`, up to but not including `to_s`. */
struct scope {
    string_list hosts; /* none for all */
    string_list gpus;  /* values of the label "gpu"; none for all. Series without it pass */
    const char *job;   /* NULL for the node's series and all jobs' */
    int64_t from_s, to_s;
    int64_t step_s; /* steps start at its multiples; 0 for one step over the whole range */
    /* When the request came, by clock_now_ns; 0 for now. What a store has seen since then is new
     * enough, so requests that wait, or that ask several times, share one look at a folder. */
    int64_t asked_ns;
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

/* The lines of two measures that have the same keys. */
struct line_pair {
    struct store_line *line;   /* the first measure's, or else the same as `second` */
    struct store_line *second; /* may be NULL */
};

typedef ARRAY(struct line_pair) line_pair_list;

struct store;
struct job_query;
struct job_answer;

/* Each returns false or NULL on failure. The caller owns what it is given. */
struct store_methods {
    bool (*measure)(struct store *, const struct measure *, const struct scope *,
                    struct store_lines *out, struct error *why);
    /* Several over one scope, for a store that can share the work; else NULL. See store_measures.
     */
    bool (*measures)(struct store *, const struct measure *, size_t count, const struct scope *,
                     struct store_lines *out, struct error *why);
    /* All that are known, as objects: host, first, last, cpus, memory_bytes, gpus, unavailable. */
    json_t *(*hosts)(struct store *, struct error *why);
    /* Those that ran in the scope, most wasteful first, at most `limit`; see render/job_json.h.
     * They have their details only if the scope is one job. */
    json_t *(*jobs)(struct store *, const struct scope *, size_t limit, struct error *why);
    /* The same jobs filtered, folded and added up; see lookup/job_query.h. The answer is zero at
     * first, and must be freed even after a failure. */
    bool (*query_jobs)(struct store *, const struct job_query *, struct job_answer *out,
                       struct error *why);
    /* Adds the scope's stacks to an empty flame, in one span. */
    bool (*flame)(struct store *, const struct scope *, struct flame *out, struct error *why);
    /* What could not be read, or only in part, as objects: file, reason. Never NULL. */
    json_t *(*left_out)(struct store *);
    void (*close)(struct store *);
};

struct store {
    const struct store_methods *methods;
};

/* `out` has an item for each measure. All are empty after a failure. */
bool store_measures(struct store *store, const struct measure *measures, size_t count,
                    const struct scope *scope, struct store_lines *out, struct error *why);

/* Sets a round step that cuts the range into about `most_steps` at most, and widens the range to
 * whole steps. Charts should use it: it keeps them steady as time passes, and only whole minutes
 * can be read from rollups. Unless the scope is one job or a few hosts, the step is at least that.
 */
void scope_fit_steps(struct scope *scope, int64_t most_steps, int64_t least_step_s);
/* Whether it is within the limits above. The stores check it themselves. */
bool scope_check(const struct scope *scope, struct error *why);
size_t scope_steps(const struct scope *scope);
int64_t scope_first_s(const struct scope *scope);
bool scope_has_host(const struct scope *scope, const char *host);

/* Of what series are added up in, before overlapping recordings are: a minute, or else the step. */
int64_t scope_slot_s(const struct scope *scope);

/* The method `left_out` of a store that has nothing to tell. */
json_t *store_nothing_left_out(struct store *store);

/* A new object, as `hosts` gives them. `reasons` holds its unavailable metrics. Both that and
 * `gpus` are borrowed, and may be NULL. */
json_t *store_describe_host(const char *name, int64_t first_s, int64_t last_s, double cpus,
                            double memory_bytes, json_t *gpus, const json_t *reasons);

/* A store counts in seconds, since recordings differ in frequency. FLAME_ROOT stands for lost
 * samples. False if the flame has grown too large. */
bool store_flame_count(struct flame *flame, uint32_t node, enum stack_kind kind, double seconds,
                       double period_s, struct error *why);
/* Turns those into samples, and adds the span. */
void store_flame_finish(struct flame *flame, const struct scope *scope);

/* By so many of their first keys. */
int store_line_compare(const struct store_line *one, const struct store_line *other, size_t keys);
void store_lines_sort(struct store_lines *lines);
/* In order, by so many keys. The caller frees the items. */
line_pair_list store_lines_pair(const struct store_lines *first, const struct store_lines *second,
                                size_t keys);
/* Adds a line that has no values yet, and takes its keys over. NULL if there are too many. */
struct store_line *store_lines_add(struct store_lines *lines, string_list keys, struct error *why);
void store_lines_free(struct store_lines *lines);
