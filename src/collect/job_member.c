#include "collect/job_member.h"

#include <string.h>

#include "collect/cgroup.h"
#include "collect/proc_parse.h"

#define MAX_DEPTH 1024

static bool is_in_tree(const struct collect_env *env, pid_t pid)
{
    struct proc_stat stat;
    for (int depth = 0; pid > 0 && depth < MAX_DEPTH && proc_stat_read(env->root, pid, &stat);
         depth++) {
        EACH (stranger, env->strangers)
            if (*stranger == pid)
                return false;
        if (pid == env->job_root || (env->mode == JOB_SUPERVISED && stat.parent == env->monitor))
            return true;
        pid = stat.parent;
    }
    return false;
}

static bool is_in_slurm_job(const struct collect_env *env, pid_t pid)
{
    struct cgroup ours, theirs;
    cgroup_locate(env->root, env->job_root, &ours);
    cgroup_locate(env->root, pid, &theirs);
    bool same = false;
    if (cgroup_narrow_to_slurm_job(&ours, env->slurm.id) &&
        cgroup_narrow_to_slurm_job(&theirs, env->slurm.id))
        for (int i = 0; i < CGROUP_HIERARCHIES; i++)
            same |= ours.in[i].path && theirs.in[i].path &&
                    strcmp(ours.in[i].path, theirs.in[i].path) == 0;
    cgroup_free(&ours);
    cgroup_free(&theirs);
    return same;
}

bool job_has_member(const struct collect_env *env, pid_t pid)
{
    return is_in_tree(env, pid) || (env->whole_job && is_in_slurm_job(env, pid));
}
