#include "collect/job_target.h"

#include <string.h>

#include "base/array.h"

static bool is_in_tree(const struct job_target *job, const char *root, pid_t pid)
{
    struct proc_stat stat;
    for (int depth = 0; pid > 0 && depth < PROC_MAX_DEPTH &&
                        !ARRAY_HAS(job->monitor.excluded, pid) && proc_stat_read(root, pid, &stat);
         depth++, pid = stat.parent)
        if (pid == job->root || (job->mode == JOB_SUPERVISED && stat.parent == job->monitor.pid))
            return true;
    return false;
}

static bool is_in_job_group(const struct job_target *job, const char *root, pid_t pid)
{
    struct cgroup ours, theirs;
    scheduler_locate_job(root, job->root, &job->context.scheduled, &ours);
    scheduler_locate_job(root, pid, &job->context.scheduled, &theirs);
    bool same = false;
    for (int i = 0; i < CGROUP_HIERARCHIES; i++)
        same |=
            ours.in[i].path && theirs.in[i].path && strcmp(ours.in[i].path, theirs.in[i].path) == 0;
    cgroup_free(&ours);
    cgroup_free(&theirs);
    return same;
}

bool job_has_member(const struct job_target *job, const char *root, pid_t pid)
{
    return is_in_tree(job, root, pid) || (job->whole_job && is_in_job_group(job, root, pid));
}
