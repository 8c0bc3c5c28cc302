/* The job itself: chooses the levels to record, and the limits of each. */
#include "collect/collector.h"
#include "collect/job/level.h"

struct job {
    struct level *levels[3];
    size_t level_count;
};

static void add_level(struct job *job, const struct collect_env *env, enum membership membership,
                      struct cgroup *slurm_group, struct limits *limits, struct snapshot *out)
{
    job->levels[job->level_count++] = level_open(env, membership, slurm_group, limits, out);
    limits_free(limits);
}

static void add_process_level(struct job *job, const struct collect_env *env, struct snapshot *out)
{
    struct limits limits;
    struct cgroup group;
    cgroup_locate(env->root, env->job_root, &group);
    limits_of_node(&limits, env->root);
    limits_apply_cgroup(&limits, &group);
    limits_apply_affinity(&limits, env->root, env->job_root);
    if (env->mode != JOB_ATTACHED || env->has_cells) /* else it may be of another job than ours */
        limits_apply_slurm(&limits, &env->slurm);
    cgroup_free(&group);
    add_level(job, env, MEMBERS_OF_TREE, NULL, &limits, out);
}

static void add_slurm_level(struct job *job, const struct collect_env *env, struct cgroup *group,
                            struct snapshot *out)
{
    struct limits limits;
    limits_of_node(&limits, env->root);
    limits_apply_cgroup(&limits, group);
    /* Without a cpuset, task/affinity binds the batch script to all of the job's cores. */
    if (strcmp(limits.cpus_source, "node") == 0 && !env->slurm.in_step)
        limits_apply_affinity(&limits, env->root, env->job_root);
    limits_apply_slurm(&limits, &env->slurm);
    add_level(job, env, MEMBERS_OF_CGROUP, group, &limits, out);
}

static void *open_job(const struct collect_env *env, struct snapshot *out, struct error *why)
{
    (void)why;
    struct job *job = alloc_zeroed(1, sizeof *job);
    struct cgroup group;
    cgroup_locate(env->root, env->job_root, &group);
    bool has_group = cgroup_narrow_to_slurm_job(&group, env->slurm.id);

    if (!env->whole_job || !has_group)
        add_process_level(job, env, out);
    if (has_group)
        add_slurm_level(job, env, &group, out);
    json_t *meta = snapshot_edit_meta(out);
    json_object_set_new(meta, "level", json_string(job->levels[0]->name));
    if (!has_group && *env->slurm.id)
        snapshot_note_absent(
            out, "slurm",
            REASON_WITH(FAILED, "Slurm gave the job no cgroup, so srun steps are missed"));

    struct limits node;
    limits_of_node(&node, env->root);
    limits_describe(&node, json_object_at(json_object_at(meta, "levels"), "system"));
    if (env->user_level)
        add_level(job, env, MEMBERS_OF_USER, NULL, &node, out);
    limits_free(&node);
    return job;
}

static bool sample_job(void *state, struct tick *tick, struct error *why)
{
    (void)why;
    struct job *job = state;
    for (size_t i = 0; i < job->level_count; i++)
        level_sample(job->levels[i], tick);
    /* The wider levels hold the tree, but get no glances. */
    for (size_t i = 1; i < job->level_count; i++)
        level_raise_peak_to(job->levels[i], job->levels[0], tick->out);
    for (size_t i = 0; tick->edge && i < job->level_count; i++)
        level_pass_edge(job->levels[i], tick, job->levels[0]->has_reset_mark);
    return true;
}

static void glance_at_job(void *state, struct tick *tick, struct glimpse *out)
{
    struct job *job = state;
    level_glance(job->levels[0], tick, out);
}

static void add_reaped(void *state, const struct reaped_child *child)
{
    struct job *job = state;
    for (size_t i = 0; i < job->level_count; i++)
        level_add_reaped(job->levels[i], child);
}

static bool has_process(const void *state, pid_t pid)
{
    const struct job *job = state;
    const struct process *process = process_set_find(&job->levels[0]->set, pid);
    return process && !proc_stat_has_exited(&process->stat);
}

static void close_job(void *state)
{
    struct job *job = state;
    for (size_t i = 0; i < job->level_count; i++)
        level_close(job->levels[i]);
    free(job);
}

const struct collector job_collector = {
    .name = "job",
    .about = "a job's CPU time, memory and I/O",
    .is_of_job = true,
    .headline_metrics = METRICS(METRIC_JOB_CPU, METRIC_JOB_MEMORY),
    .open = open_job,
    .sample = sample_job,
    .glance = glance_at_job,
    .has_process = has_process,
    .close = close_job,
    .reaped = add_reaped,
};
