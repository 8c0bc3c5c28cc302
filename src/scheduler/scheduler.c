#include "scheduler/scheduler.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

extern const struct scheduler slurm_scheduler, htcondor_scheduler, gridengine_scheduler,
    pbs_scheduler, kubernetes_scheduler, podman_scheduler, docker_scheduler, apptainer_scheduler;

/* A job that runs a container stays that job, and a pod can be made of Docker's containers. */
const struct scheduler *const schedulers[] = {
    &slurm_scheduler,  &htcondor_scheduler,   &gridengine_scheduler,
    &pbs_scheduler,    &kubernetes_scheduler, &podman_scheduler,
    &docker_scheduler, &apptainer_scheduler,  NULL};

void scheduled_job_take_told(struct scheduled_job *job, const struct scheduled_job *told)
{
    job->deciding_steps = told->deciding_steps ? told->deciding_steps : job->deciding_steps;
    if (!*job->array_task) {
        memcpy(job->array_id, told->array_id, sizeof job->array_id);
        memcpy(job->array_task, told->array_task, sizeof job->array_task);
    }
    job->array_tasks = job->array_tasks ? job->array_tasks : told->array_tasks;
    if (!*job->component)
        memcpy(job->component, told->component, sizeof job->component);
    if (!told->record.is_told)
        return;
    if (!*job->name)
        memcpy(job->name, told->name, sizeof job->name);
    job_record_update(&job->record, &told->record);
    if (told->request.time_limit_s)
        job->request.time_limit_s = told->request.time_limit_s;
}

void scheduler_mark_id(int64_t uid, char id[SCHEDULER_ID_SIZE])
{
    if (*id && uid > 0)
        snprintf(id + strlen(id), SCHEDULER_ID_SIZE - strlen(id), "-%" PRId64, uid);
}

const struct scheduler *scheduler_find(const char *key)
{
    EACH_SCHEDULER (each)
        if (strcmp((*each)->key, key) == 0)
            return *each;
    return NULL;
}

const struct scheduler *scheduler_of_launcher(const char *command)
{
    EACH_SCHEDULER (each)
        if ((*each)->launcher && strcmp((*each)->launcher, command) == 0)
            return *each;
    return NULL;
}

/* Any program can take a daemon's name, so its owner is checked too. */
const struct scheduler *scheduler_of_daemon(const char *root, pid_t pid,
                                            const struct proc_stat *stat)
{
    EACH_SCHEDULER (each)
        if ((*each)->daemon && strcmp((*each)->daemon, stat->name) == 0)
            return proc_read_status(root, pid, "Uid") <= 0 ? *each : NULL;
    return NULL;
}

bool scheduler_is_daemon(const char *root, pid_t pid, const struct proc_stat *stat)
{
    return scheduler_of_daemon(root, pid, stat);
}

pid_t scheduler_find_task(const struct scheduler *scheduler, const char *root, pid_t pid,
                          pid_t *daemon)
{
    struct proc_stat stat;
    pid_t child = 0;
    for (int depth = 0; pid > 0 && depth < PROC_MAX_DEPTH && proc_stat_read(root, pid, &stat);
         depth++, child = pid, pid = stat.parent) {
        if (scheduler_of_daemon(root, pid, &stat) != scheduler)
            continue;
        if (daemon)
            *daemon = pid;
        return child;
    }
    return 0;
}

/* How much of the path the patterns match, one for each folder; 0 unless they all do. */
static size_t match_folders(const char *path, const char *const *patterns)
{
    const char *rest = path;
    for (char name[NAME_MAX + 1]; *patterns; patterns++) {
        if (*rest++ != '/')
            return 0;
        size_t length = strcspn(rest, "/");
        text_copy((struct text){rest, length}, name, sizeof name);
        if (fnmatch(*patterns, name, FNM_PERIOD | FNM_EXTMATCH) != 0)
            return 0;
        rest += length;
    }
    return (size_t)(rest - path);
}

static size_t job_group_length(const struct scheduler *scheduler, const char *path, const char *id)
{
    if (scheduler->job_group_length)
        return scheduler->job_group_length(path, id);
    size_t length = 0;
    for (const char *const *const *each = scheduler->job_groups; *each && !length; each++)
        length = match_folders(path, *each);
    return length;
}

/* Moves each directory up to the job's group, and forgets the others. False, with nothing changed,
 * if none lies in one. */
static bool narrow(struct cgroup *group, const struct scheduler *scheduler, const char *id)
{
    size_t lengths[CGROUP_HIERARCHIES] = {0};
    bool is_found = false;
    for (int i = 0; i < CGROUP_HIERARCHIES; i++) {
        if (group->in[i].path)
            lengths[i] =
                job_group_length(scheduler, group->in[i].path + group->in[i].mount_length, id);
        is_found |= lengths[i] > 0;
    }
    for (int i = 0; is_found && i < CGROUP_HIERARCHIES; i++) {
        if (lengths[i])
            group->in[i].path[group->in[i].mount_length + lengths[i]] = '\0';
        else
            cgroup_forget(group, i);
    }
    return is_found;
}

const struct scheduler *scheduler_narrow_to_job(const struct scheduled_job *job, struct cgroup *out)
{
    EACH_SCHEDULER (each)
        if ((job->scheduler ? job->scheduler == *each : !(*each)->is_container) &&
            narrow(out, *each, job->id))
            return *each;
    cgroup_free(out);
    return NULL;
}

const struct scheduler *scheduler_locate_job(const char *root, pid_t pid,
                                             const struct scheduled_job *job, struct cgroup *out)
{
    cgroup_locate(root, pid, out);
    return scheduler_narrow_to_job(job, out);
}

const struct scheduler *scheduler_name_job(const char *root, pid_t pid, char id[SCHEDULER_ID_SIZE])
{
    struct cgroup group;
    const struct scheduler *found = NULL;
    cgroup_locate(root, pid, &group);
    for (const struct scheduler *const *each = schedulers; *each && !found; each++) {
        pid_t daemon;
        if (narrow(&group, *each, "")) {
            found = *each;
            found->id_of_group(root, cgroup_listing_path(&group), id);
        }
        if ((!found || !*id) && (*each)->find_tree &&
            scheduler_find_task(*each, root, pid, &daemon) &&
            (*each)->find_tree(root, daemon, id)) {
            found = *each;
        }
    }
    cgroup_free(&group);
    return found;
}

/* On v2, the kernel tells when a group has become empty. */
void scheduler_watch_ends(const struct scheduler *scheduler, int fd, const struct cgroup *job,
                          watch_list *out)
{
    if (scheduler->watch_step_ends)
        scheduler->watch_step_ends(fd, job, out);
    else
        path_watch_add(fd, out, IN_MODIFY, job->in[CGROUP_UNIFIED].path, "cgroup.events");
}
