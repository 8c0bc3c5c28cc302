#include "insight/analysis.h"

#include "query/levels.h"

#define COURSE_ROWS 512

static void add_course(struct analysis *analysis, const struct snapshot *snapshot,
                       const char *level)
{
    struct tracer *signals = &analysis->courses[analysis->course_count++].signals;
    tracer_init(signals, snapshot, level, view_define_signals);
    signals->trace.max_rows = COURSE_ROWS;
}

void analysis_add(struct analysis *analysis, const struct snapshot *snapshot)
{
    if (!analysis->course_count) {
        add_course(analysis, snapshot, level_of_job(snapshot));
        if (level_is_recorded(snapshot, "process") && level_is_recorded(snapshot, "slurm"))
            add_course(analysis, snapshot, "slurm");
    }
    totals_add(&analysis->totals, snapshot);
    for (struct course *course = analysis->courses;
         course < analysis->courses + analysis->course_count; course++) {
        tracer_add(&course->signals, snapshot);
        phases_add(&course->phases, &course->signals.view, snapshot);
    }
}

/* The tasks of `run srun ...` are only in the Slurm job's figures. */
const struct course *analysis_choose_course(const struct analysis *analysis,
                                            const struct snapshot *snapshot)
{
    bool misses_some = json_object_get(
        json_object_get(level_meta(snapshot, "process"), "lower_bounds"), "cpu_seconds");
    return analysis->course_count ? &analysis->courses[misses_some ? analysis->course_count - 1 : 0]
                                  : NULL;
}

void analysis_free(struct analysis *analysis)
{
    totals_free(&analysis->totals);
    for (size_t i = 0; i < analysis->course_count; i++) {
        tracer_free(&analysis->courses[i].signals);
        phases_free(&analysis->courses[i].phases);
    }
}
