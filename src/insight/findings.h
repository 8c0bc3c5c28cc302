/* Says what is wrong with a job, and what to ask for next time. docs/findings.md has the rules. */
#pragma once

#include "base/buffer.h"
#include "job/job_set.h"

struct finding {
    const char *id, *title, *panel;
    bool is_note;        /* worth knowing, but no fault */
    double from_s, to_s; /* from the job's start */
    struct buffer evidence, advice;
    job_part_list parts; /* where it holds; the evidence is of the first */
    double strength;     /* of a finding on a node, to choose the one whose evidence is given */
};

typedef ARRAY(struct finding) finding_list;

enum verdict_status {
    VERDICT_GOOD,
    VERDICT_PROBLEM,
    VERDICT_UNKNOWN,
};

struct request_advice {
    struct job_needs needs;
    const char *note; /* NULL if there is no advice */
};

/* It points into the jobs. */
struct assessment {
    finding_list findings; /* the gravest first */
    enum verdict_status status;
    struct buffer verdict;
    struct request_advice next_run;
    /* What the nodes or the tasks that are here need, while others are missing. */
    struct request_advice these_nodes, these_tasks;
    string_list request_lines; /* `next_run` for a job script */
};

/* One job is judged whole, by its last attempt. So is each of several, and a finding then lists all
 * the jobs that have it. An array's request is judged over all of its tasks. */
void assessment_make(struct assessment *out, const struct job_set *set, const json_t *thresholds);
void assessment_free(struct assessment *assessment);
/* NULL if there is none with this id. */
struct finding *findings_find(finding_list findings, const char *id);
