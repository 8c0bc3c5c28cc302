/* All that is known of what a job used. A file, a part, an attempt, a job and an array each have
 * one, and job_usage_merge makes each from those below it. */
#pragma once

#include "job/gpus.h"
#include "job/phases.h"
#include "recording/reasons.h"

struct outcome {
    double exit_code, signal; /* NaN if unknown */
    bool has_ended;
    double running_until_s; /* without news, it counts as running until then; NaN if it does not */
    bool is_complete;       /* each recording has its end record */
    bool finished;          /* it reached its proper end, with no failure and no warning of one */
    bool ran_out_of_memory;
};

/* It owns nothing that it points to. */
struct job_usage {
    struct figures levels[LEVEL_IDS];
    /* A file has these two only once it is merged into a part. */
    struct figures total;  /* the job's own level, with the figures that belong to no level */
    struct figures judged; /* the level that rules read */
    gpu_usage_list gpus;
    phase_list phases;
    reason_list unavailable;
    struct outcome outcome;
};

typedef ARRAY(const struct job_usage *) job_usage_list;

/* There is at least one piece. Pieces that follow each other come in that order. The result points
 * into the pieces and into the pool. */
void job_usage_merge(struct job_usage *out, job_usage_list pieces, enum merge_step step,
                     struct pool *pool);
/* Of pieces that follow each other, the last tells how it ended. Of others, the first failure. */
struct outcome job_usage_outcome(job_usage_list pieces, enum merge_step step);
