/* What one monitor saw of a job on one node: a file, or an agent's files that follow each other. */
#pragma once

#include "job/file.h"

struct job_monitor {
    job_file_list files; /* in order */
    const char *node;    /* as its agent names it, if it has one */
    struct job_usage usage;
};

typedef ARRAY(const struct job_monitor *) job_monitor_list;

/* The monitors that wrote one job's files, by their start. Of several copies of a recording, the
 * longest counts. The list belongs to the pool. */
job_monitor_list job_monitors_find(job_file_list files, struct pool *pool);

typedef bool job_monitor_test(const struct job_monitor *monitor, const void *wanted);

/* Which monitors' figures are the same use, if they ran at the same time. */
enum overlap {
    OVERLAP_OF_ANY,          /* as for the whole job, the node or a GPU */
    OVERLAP_OF_SAME_COMMAND, /* different commands add up */
};

/* An agent's totals count from the job's start, also where it has no samples. */
enum time_seen {
    SEEN_IN_TOTALS,
    SEEN_IN_SAMPLES
};

/* Those that have what is wanted, by their start, so that no use counts twice: where two overlap,
 * the one that saw more time is taken. The caller frees `items`. */
job_monitor_list job_monitors_choose(job_monitor_list monitors, job_monitor_test *has,
                                     const void *wanted, enum overlap overlap, enum time_seen seen);
bool job_monitors_overlap(const struct job_monitor *one, const struct job_monitor *other);

/* The latest, which knows most of the job. */
static inline const struct job_file *job_monitor_file(const struct job_monitor *monitor)
{
    return monitor->files.items[monitor->files.count - 1];
}

/* The figures of the level that is the job's own. */
static inline const struct figures *job_monitor_figures(const struct job_monitor *monitor)
{
    return &monitor->usage.levels[job_monitor_file(monitor)->level];
}
