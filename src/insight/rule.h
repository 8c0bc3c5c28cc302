/* What a rule is given, and its tools. Missing data is NaN, so it fails every comparison. */
#pragma once

#include <math.h>

#include "base/buffer.h"
#include "base/humanize.h"
#include "base/json.h"
#include "query/trace.h"

/* A serial program has helpers that run a little beside it. */
#define ONE_CORE_AT_MOST 1.15

struct inquiry {
    const json_t *summary, *thresholds;
    const json_t *level;        /* the figures of the level that is judged */
    const json_t *level_bounds; /* those that the measuring itself can have left too low */
    const struct trace *trace;  /* its signals; NULL for several recordings */
    const char *rule;
    json_t *findings; /* so far */
};

/* When a condition held. */
struct stretch {
    double share; /* of the time in which that is known; NaN if that is too little */
    double from_s, to_s;
};

struct finding {
    bool is_note; /* worth knowing, but no fault */
    struct stretch when;
    struct buffer evidence, advice;
};

/* False if it finds nothing. `out` starts with the whole run as its time. */
typedef bool rule(const struct inquiry *inquiry, struct finding *out);

rule rule_out_of_memory, rule_memory_near_limit, rule_memory_growth, rule_memory_overrequested;
rule rule_cpu_throttled, rule_io_bound, rule_serial, rule_serial_stage, rule_low_cpu,
    rule_cpu_bound;
rule rule_gpu_starved, rule_gpu_idle, rule_gpu_imbalance, rule_gpu_low_sm, rule_gpu_throttled;
rule rule_gpu_underused, rule_time_near_limit, rule_node_imbalance;

/* The share of a row's time in which a condition held; NaN if that is unknown. */
typedef double row_test(const struct inquiry *inquiry, const struct trace_row *row, size_t device);

struct stretch rule_find_stretch(const struct inquiry *inquiry, row_test *test, size_t device);
double rule_threshold(const struct inquiry *inquiry, const char *key);
double rule_figure(const struct inquiry *inquiry, const char *key);
/* Whether the figure is known, and is no mere lower bound. */
bool rule_is_exact(const struct inquiry *inquiry, const char *key);
/* Whether a limit was set for the job, and is not just the node's size. */
bool rule_has_limit(const struct inquiry *inquiry, const char *source_key);
bool rule_has_found(const struct inquiry *inquiry, const char *id);
bool rule_is_long_enough(const struct inquiry *inquiry);
bool rule_is_slurm(const struct inquiry *inquiry);
bool rule_ran_out_of_memory(const struct inquiry *inquiry);
/* Whether the CPU time is exact, or nothing suggests that any was missed. */
bool rule_trusts_cpu_time(const struct inquiry *inquiry);
/* A member of what Slurm was asked for. */
double rule_requested(const struct inquiry *inquiry, const char *key);
bool rule_is_near_time_limit(const struct inquiry *inquiry);
/* Whether the run is known to have reached its proper end. */
bool rule_reached_end(const struct inquiry *inquiry);
/* Whether the judged level is all that the job did on this node. */
bool rule_sees_all(const struct inquiry *inquiry);
/* Both of those, so that less would do on this node. */
bool rule_may_shrink(const struct inquiry *inquiry);
/* And this is the only node of a Slurm job. */
bool rule_may_ask_for_less(const struct inquiry *inquiry);
/* For the least and the most busy of several, as ratios. */
bool rule_is_uneven(const struct inquiry *inquiry, double least, double most);
/* A signal in one row. */
struct trace_cell rule_cell(const struct inquiry *inquiry, const struct trace_row *row,
                            const char *name);
/* How many processes waited for I/O, in one row. */
double rule_io_waiting(const struct inquiry *inquiry, const struct trace_row *row);

/* What to ask Slurm for, as a new object; null off Slurm, or after too short a run. */
json_t *next_run_advise(const struct inquiry *inquiry);
/* For this node. */
double next_run_memory_bytes(const struct inquiry *inquiry);
/* Enough for each of several nodes. */
json_t *next_run_combine(const json_t *summaries);

/* 1 or 0 as `holds`, but NaN if `known` is. */
static inline double rule_truth(double known, bool holds)
{
    return isnan(known) ? NAN : (double)holds;
}
