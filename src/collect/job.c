/* The job itself: chooses the levels to record. */
#include "collect/collector.h"
#include "collect/job/checkpoint.h"
#include "collect/job/looks.h"

struct job_levels {
    struct level *levels[3];
    size_t level_count;
    struct spin_sampler *spin;
    struct looks looks;
};

static void add_level(struct job_levels *job, const struct collect_env *env, const char *name,
                      enum membership membership, const struct cgroup_place *place,
                      struct snapshot *out)
{
    struct level *level = level_open(env, name, membership, place, out);
    level->spin = membership == MEMBERS_OF_USER ? NULL : job->spin;
    job->levels[job->level_count++] = level;
}

static const char *group_of_totals(const struct level *level)
{
    const int *fds = level->meter.fds;
    bool gives_totals = fds[CGROUP_FILE_CPU_STAT] >= 0 && fds[CGROUP_FILE_MEMORY_STAT] >= 0;
    return gives_totals ? cgroup_listing_path(&level->group.cgroup) : NULL;
}

static bool open_job(void *state, struct tick *tick, struct error *why)
{
    (void)why;
    struct job_levels *job = state;
    const struct collect_env *env = tick->env;
    struct snapshot *out = tick->out;
    const struct scheduled_job *scheduled = &env->job->context.scheduled;
    job->spin = spin_open(env);
    bool is_group_given = cgroup_listing_path(&env->job->group);
    struct cgroup_place of_root = {0};
    if (!is_group_given || !env->job->whole_job || !scheduled->scheduler)
        cgroup_place_update(&of_root, env->root, env->job->root);
    struct cgroup_place of_job = {cgroup_copy(is_group_given ? &env->job->group : &of_root.group),
                                  NULL};
    const struct scheduler *owner =
        is_group_given ? scheduled->scheduler : scheduler_narrow_to_job(scheduled, &of_job.group);
    if (owner && owner->has_strays && !is_group_given &&
        owner->has_strays(env->root, env->job->root))
        owner = NULL;
    looks_open(&job->looks, env);
    if (!env->job->whole_job || !owner)
        add_level(job, env, "process", MEMBERS_OF_TREE, &of_root, out);
    if (owner)
        add_level(job, env, owner->level, MEMBERS_OF_CGROUP, &of_job, out);
    else if (scheduled->scheduler && scheduled->scheduler->launcher)
        snapshot_note_absent(
            out, scheduled->scheduler->level,
            reason_format(REASON_FAILED, "%s gave the job no cgroup, so %s steps are missed",
                          scheduled->scheduler->name, scheduled->scheduler->launcher));
    job->levels[0]->is_within_other_level = job->level_count > 1;
    if (env->job->checkpoint)
        checkpoint_restore(job->levels[0], env->job->checkpoint);
    limits_describe_node(env->root, out);
    if (env->job->options.user_level)
        add_level(job, env, "user", MEMBERS_OF_USER, NULL, out);
    json_object_set_new(snapshot_edit_meta(out), "level", json_string(job->levels[0]->name));
    cgroup_place_free(&of_root);
    cgroup_place_free(&of_job);
    tick->job_group = group_of_totals(job->levels[0]);
    return true;
}

static bool sample_job(void *state, struct tick *tick, struct error *why)
{
    (void)why;
    struct job_levels *job = state;
    for (size_t i = 0; i < job->level_count; i++)
        level_sample(job->levels[i], tick);
    spin_end_sample(job->spin, tick);
    /* The wider levels hold the tree, but are not measured between samples. */
    for (size_t i = 1; i < job->level_count; i++)
        level_raise_peak_to(job->levels[i], job->levels[0], tick->out);
    for (size_t i = 0; tick->edge && i < job->level_count; i++)
        level_pass_edge(job->levels[i], tick);
    looks_plan(&job->looks, job->levels, job->level_count, tick);
    tick->job_group = group_of_totals(job->levels[0]);
    return true;
}

static void measure_job(void *state, struct tick *tick, struct job_reading *out)
{
    struct job_levels *job = state;
    level_measure_between_samples(job->levels[0], tick, out);
}

static void read_ending_step(void *state, struct tick *tick)
{
    struct job_levels *job = state;
    for (size_t i = 0; i < job->level_count; i++)
        level_read_ending_step(job->levels[i], tick);
}

static int look_fd(const void *state)
{
    const struct job_levels *job = state;
    return job->looks.fd;
}

static void look(void *state, struct tick *tick)
{
    struct job_levels *job = state;
    looks_take(&job->looks, job->levels, job->level_count, tick);
}

static void add_reaped(void *state, const struct reaped_child *child)
{
    struct job_levels *job = state;
    for (size_t i = 0; i < job->level_count; i++)
        level_add_reaped(job->levels[i], child);
}

static bool has_process(const void *state, pid_t pid)
{
    const struct job_levels *job = state;
    const struct process *process = process_set_find(&job->levels[0]->set, pid);
    return process && !proc_stat_has_exited(&process->stat);
}

static json_t *save_job(const void *state)
{
    const struct job_levels *job = state;
    return checkpoint_save(job->levels[0]);
}

static void close_job(void *state)
{
    struct job_levels *job = state;
    for (size_t i = 0; i < job->level_count; i++)
        level_close(job->levels[i]);
    spin_close(job->spin);
    looks_close(&job->looks);
}

const struct collector job_collector = {
    .name = "job",
    .about = "a job's CPU time, memory and I/O",
    .is_of_job = true,
    .headline_metrics = METRICS(METRIC_JOB_CPU, METRIC_JOB_MEMORY),
    .state_bytes = sizeof(struct job_levels),
    .open = open_job,
    .sample = sample_job,
    .measure_job = measure_job,
    .read_ending_step = read_ending_step,
    .look_fd = look_fd,
    .look = look,
    .has_process = has_process,
    .save = save_job,
    .close = close_job,
    .reaped = add_reaped,
};
