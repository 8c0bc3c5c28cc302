#include "job/monitor.h"

#include <string.h>

/* Puts a monitor's files together and in order. The later of two copies is the longer. */
static int compare_files(const void *left, const void *right)
{
    const struct job_file *a = *(const struct job_file *const *)left;
    const struct job_file *b = *(const struct job_file *const *)right;
    int order = strcmp(a->origin.host, b->origin.host);
    order = order ? order : strcmp(a->origin.job, b->origin.job);
    order = order ? order : strcmp(a->origin.run, b->origin.run);
    order = order ? order : COMPARE(a->instance, b->instance);
    order = order ? order : COMPARE(a->first_time, b->first_time);
    order = order ? order : COMPARE(job_file_figures(a)->samples, job_file_figures(b)->samples);
    return order ? order : COMPARE(a->usage.outcome.is_complete, b->usage.outcome.is_complete);
}

/* An agent's later files still count from the job's start. */
static bool continues(const struct job_file *earlier, const struct job_file *later)
{
    return earlier->is_agents && later->is_agents && earlier->instance == later->instance &&
           strcmp(earlier->origin.host, later->origin.host) == 0 &&
           strcmp(earlier->origin.job, later->origin.job) == 0 &&
           job_file_figures(later)->start_time <= figures_end_time(job_file_figures(earlier));
}

/* Ties fall the same way whatever the order of the files, so that every store agrees. */
static int compare_sources(const struct job_monitor *a, const struct job_monitor *b)
{
    return COMPARE(a->files.items[0]->origin.source, b->files.items[0]->origin.source);
}

static int compare_starts(const void *left, const void *right)
{
    const struct job_monitor *a = *(const struct job_monitor *const *)left;
    const struct job_monitor *b = *(const struct job_monitor *const *)right;
    int order = COMPARE(job_monitor_figures(a)->start_time, job_monitor_figures(b)->start_time);
    order = order ? order
                  : COMPARE(job_monitor_file(a)->identity.scheduled.restart_count,
                            job_monitor_file(b)->identity.scheduled.restart_count);
    return order ? order : compare_sources(a, b);
}

static int compare_lengths(const void *left, const void *right)
{
    const struct job_monitor *a = *(const struct job_monitor *const *)left;
    const struct job_monitor *b = *(const struct job_monitor *const *)right;
    int order = COMPARE(job_monitor_figures(b)->wall_seconds, job_monitor_figures(a)->wall_seconds);
    return order ? order : compare_sources(a, b);
}

static const struct job_monitor *join_files(job_file_list files, struct pool *pool)
{
    struct job_monitor *monitor = pool_keep(pool, alloc_zeroed(1, sizeof *monitor));
    job_usage_list pieces = {0};
    EACH (file, files)
        *ARRAY_ADD(pieces) = &(*file)->usage;
    monitor->files = files;
    job_usage_merge(&monitor->usage, pieces, OVER_FILES, pool);
    pool_keep(pool, files.items);
    free(pieces.items);
    return monitor;
}

job_monitor_list job_monitors_find(job_file_list files, struct pool *pool)
{
    job_file_list sorted = {0}, own = {0};
    EACH (file, files)
        if (job_file_figures(*file)->samples > 0)
            *ARRAY_ADD(sorted) = *file;
    if (!sorted.count)
        *ARRAY_ADD(sorted) = files.items[0];
    ARRAY_SORT(sorted, compare_files);
    job_monitor_list monitors = {0};
    EACH (file, sorted) {
        const struct job_file *next = file + 1 < sorted.items + sorted.count ? file[1] : NULL;
        if (next && job_file_is_copy(*file, next))
            continue;
        *ARRAY_ADD(own) = *file;
        if (!next || !continues(*file, next)) {
            *ARRAY_ADD(monitors) = join_files(own, pool);
            own = (job_file_list){0};
        }
    }
    ARRAY_SORT(monitors, compare_starts);
    pool_keep(pool, monitors.items);
    free(sorted.items);
    return monitors;
}

bool job_monitors_overlap(const struct job_monitor *one, const struct job_monitor *other)
{
    const struct figures *a = job_monitor_figures(one), *b = job_monitor_figures(other);
    return a->start_time < figures_end_time(b) && b->start_time < figures_end_time(a);
}

/* An id that is made of a name and a start can be the same for two commands that start together. */
static bool watch_different_commands(const struct job_file *a, const struct job_file *b)
{
    return a->level == LEVEL_ID_PROCESS && b->level == LEVEL_ID_PROCESS &&
           !(a->has_given_id && b->has_given_id);
}

job_monitor_list job_monitors_choose(job_monitor_list monitors, job_monitor_test *has,
                                     const void *wanted, enum overlap overlap)
{
    job_monitor_list chosen = {0};
    EACH (monitor, monitors)
        if (has(*monitor, wanted))
            *ARRAY_ADD(chosen) = *monitor;
    ARRAY_SORT(chosen, compare_lengths);
    size_t kept = 0;
    EACH (monitor, chosen) {
        bool counts = true;
        for (size_t i = 0; counts && i < kept; i++)
            counts = !job_monitors_overlap(*monitor, chosen.items[i]) ||
                     (overlap == OVERLAP_OF_SAME_COMMAND &&
                      watch_different_commands(job_monitor_file(*monitor),
                                               job_monitor_file(chosen.items[i])));
        if (counts)
            chosen.items[kept++] = *monitor;
    }
    chosen.count = kept;
    ARRAY_SORT(chosen, compare_starts);
    return chosen;
}
