/* All that a summary is made from, gathered sample by sample in bounded memory. */
#pragma once

#include "insight/phases.h"
#include "query/totals.h"
#include "query/tracer.h"

/* How one level went over time. */
struct course {
    struct tracer signals;
    struct phases phases;
};

/* Zero is the state before the first sample. */
struct analysis {
    struct totals totals;
    struct course courses[2]; /* the job's level, then the Slurm job's if that is another */
    size_t course_count;
};

void analysis_add(struct analysis *analysis, const struct snapshot *snapshot);
/* The course that findings and phases are of; NULL before the first sample. */
const struct course *analysis_choose_course(const struct analysis *analysis,
                                            const struct snapshot *snapshot);
void analysis_free(struct analysis *analysis);
