#include "collect/job_target.h"

#include <string.h>
#include <unistd.h>

#include "base/array.h"

struct job_orphans job_orphans_find(const char *group)
{
    struct job_orphans orphans = {.group = alloc_string(group)};
    struct proc_stat stat;
    for (pid_t pid = getppid(); pid > 1 && orphans.parents.count < PROC_MAX_DEPTH;
         pid = proc_stat_read("", pid, &stat) ? stat.parent : 0)
        *ARRAY_ADD(orphans.parents) = pid;
    *ARRAY_ADD(orphans.parents) = 1;
    return orphans;
}

struct job_orphans job_orphans_copy(const struct job_orphans *orphans)
{
    struct job_orphans copy = {.group = orphans->group ? alloc_string(orphans->group) : NULL};
    EACH (pid, orphans->parents)
        *ARRAY_ADD(copy.parents) = *pid;
    return copy;
}

void job_orphans_free(struct job_orphans *orphans)
{
    free(orphans->group);
    free(orphans->parents.items);
}

bool job_has_orphan(const struct job_target *job, pid_t pid, pid_t parent)
{
    if (pid == job->monitor.pid || !ARRAY_HAS(job->orphans.parents, parent))
        return false;
    pid_list members = {0};
    cgroup_list_processes(job->orphans.group, SIZE_MAX, &members);
    bool has = ARRAY_HAS(members, pid);
    free(members.items);
    return has;
}

static bool is_in_tree(const struct job_target *job, const char *root, pid_t pid)
{
    struct proc_stat stat;
    for (int depth = 0; pid > 0 && depth < PROC_MAX_DEPTH &&
                        !ARRAY_HAS(job->monitor.excluded, pid) && proc_stat_read(root, pid, &stat);
         depth++, pid = stat.parent)
        if (pid == job->root || (job->mode == JOB_SUPERVISED && stat.parent == job->monitor.pid) ||
            job_has_orphan(job, pid, stat.parent))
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
