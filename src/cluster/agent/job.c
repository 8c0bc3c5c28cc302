#include "cluster/agent/job.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/job/checkpoint.h"
#include "scheduler/metadata.h"

#define LONGEST_LOOKUP_PAUSE_NS (30 * NS_PER_SECOND)

/* The cgroup says which job it is, and the node is named as in the agent's other files. */
static void take_context(struct agent_job *job)
{
    struct job_context *context = &job->setup.job.context;
    if (job->answered)
        *context = job->answered->context;
    context->scheduled.scheduler = job->found.scheduler;
    text_copy(text_of(job->found.scheduler ? job->found.id : ""), context->scheduled.id,
              SCHEDULER_ID_SIZE);
    *context->scheduled.node = '\0';
    job->gpus.granted = context->gpus;
    job->gpus.visible = job->answered ? job->answered->visible_gpus : NULL;
    job->gpus.node_revision = 0;
}

static bool take_answer(struct agent_job *job, int64_t deadline_ns)
{
    if (!job->asking ||
        !worker_await_flag(&job->asking->worker, &job->asking->is_done, deadline_ns))
        return false;
    /* Between a user's steps, only a process of root's is left. */
    bool is_better = job->asking->uid > 0 || job->asking->context.scheduled.scheduler ||
                     (job->asking->uid == 0 && !job->answered);
    owner_lookup_release(is_better ? job->answered : job->asking);
    job->answered = is_better ? job->asking : job->answered;
    job->asking = NULL;
    take_context(job);
    return is_better;
}

/* An allocation can stand empty for long before the user's first process comes. */
static void keep_asking(struct agent_job *job)
{
    int64_t now_ns = clock_now_ns();
    if (job->asking || !job->found.group || now_ns < job->next_lookup_ns ||
        (job->answered && job->answered->context.scheduled.scheduler))
        return;
    job->next_lookup_ns = now_ns + min64((now_ns - job->opened_ns) / 4, LONGEST_LOOKUP_PAUSE_NS);
    job->asking = owner_lookup_start(job->setup.env.root,
                                     found_job_list_processes(&job->found, job->setup.env.root));
}

static void describe_owner(struct agent_job *job)
{
    const struct scheduled_job *scheduled = &job->setup.job.context.scheduled;
    const char *command = json_string_at(sampler_snapshot(job->sampler)->meta, "command");
    const char *name = !command && *scheduled->name ? scheduled->name : command;
    const struct owner_lookup *owner = job->answered;
    if (scheduled->scheduler)
        sampler_describe(job->sampler, scheduled->scheduler->key, scheduled_job_to_json(scheduled));
    sampler_describe(job->sampler, "job",
                     json_pack("{s:s, s:I, s:o, s:o*, s:o*}", "id", job->found.id, "instance",
                               job->instance, "name", json_printable(name), "uid",
                               owner ? json_integer(owner->uid) : NULL, "user",
                               owner ? json_printable(owner->user) : NULL));
}

json_t *agent_job_save(const struct agent_job *job)
{
    return json_pack("{s:s, s:I, s:I, s:s*, s:o*}", "id", job->found.id, "instance", job->instance,
                     "origin_ns", (json_int_t)sampler_tick(job->sampler)->origin_ns, "command",
                     json_string_at(sampler_snapshot(job->sampler)->meta, "command"), "checkpoint",
                     sampler_save(job->sampler));
}

/* If the root has ended, the oldest of its orphans takes its place. */
bool agent_job_find_saved_tree(const json_t *saved, const char *root, struct found_job *out)
{
    const char *id = json_string_at(saved, "id");
    if (!id || !json_string_at(saved, "command"))
        return false;
    *out = (struct found_job){
        .root = checkpoint_find_survivor(json_object_get(saved, "checkpoint"), root)};
    text_copy(text_of(id), out->id, sizeof out->id);
    job_id_make_safe(out->id);
    return out->root && *out->id;
}

/* Returns the name that a tree was found under, or NULL. */
static const char *resume(struct agent_job *job, const json_t *saved)
{
    int64_t origin_ns = json_integer_value(json_object_get(saved, "origin_ns"));
    if (origin_ns <= 0 || origin_ns > job->opened_ns ||
        json_integer_value(json_object_get(saved, "instance")) != job->instance)
        return NULL;
    job->setup.job.origin_ns = origin_ns;
    job->setup.job.checkpoint = json_object_get(saved, "checkpoint");
    return json_string_at(saved, "command");
}

struct agent_job *agent_job_open(const struct found_job *found, const struct collect_env *node,
                                 const char *host, const json_t *saved, int64_t deadline_ns)
{
    pid_list pids = found_job_list_processes(found, node->root);
    struct proc_stat root;
    if (!pids.count || !proc_stat_read(node->root, pids.items[0], &root)) {
        free(pids.items);
        return NULL;
    }
    struct agent_job *job = alloc_zeroed(1, sizeof *job);
    *job = (struct agent_job){
        .found = *found,
        .setup = {.env = *node,
                  .only = "job",
                  .job = {.mode = found->group ? JOB_SCHEDULED : JOB_ATTACHED,
                          .root = pids.items[0],
                          .whole_job = found->group,
                          .options = {.from_job_start = true, .is_one_of_many = true}}},
        .opened_ns = clock_now_ns()};
    job->found.group = found->group ? alloc_string(found->group) : NULL;
    struct stat group;
    if (found->group && stat(found->group, &group) == 0)
        job->instance = (json_int_t)group.st_ino;
    const char *command = resume(job, saved);
    job->asking = owner_lookup_start(node->root, pids);
    take_context(job);
    take_answer(job, deadline_ns);
    job->sampler = sampler_open(&job->setup);
    job->setup.job.checkpoint = NULL;
    if (!found->group)
        sampler_describe(job->sampler, "command", json_printable(command ? command : root.name));
    sampler_describe(job->sampler, "host", json_printable(host));
    describe_owner(job);
    return job;
}

/* A tree lasts while any of its processes does, or they would be found again as new jobs. */
static bool has_ended(const struct agent_job *job)
{
    const struct snapshot *snapshot = sampler_snapshot(job->sampler);
    size_t id = snapshot_find(snapshot, 0, METRIC_JOB_PROCESSES, NULL);
    if (id != SIZE_MAX && snapshot->series.items[id].value > 0)
        return false;
    pid_list pids = job->found.group ? found_job_list_processes(&job->found, job->setup.env.root)
                                     : (pid_list){0};
    free(pids.items);
    return !pids.count;
}

static void note_unseen_end(struct snapshot *snapshot)
{
    static const char *const figures[] = {"cpu_seconds", "memory_peak_bytes"};
    const char *level = json_string_at(snapshot->meta, "level");
    const json_t *about = json_object_get(json_object_get(snapshot->meta, "levels"), level);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (!reasons_has(about, REASONS_LOWER_BOUNDS, figures[i]))
            snapshot_set_lower_bound(snapshot, level, figures[i], REASON(AFTER_LAST_SAMPLE));
}

static void start_file(struct agent_job *job, struct folder *folder, bool continues)
{
    char stem[sizeof "job-" + JOB_ID_SIZE];
    snprintf(stem, sizeof stem, "job-%s", job->found.id);
    job->file = folder_start_file(folder, stem, continues);
}

static void finish_file(struct agent_job *job, struct folder *folder)
{
    if (!job->file)
        return;
    job->file->job_ended = job->has_ended;
    folder_finish_file(folder, job->file);
    job->file = NULL;
}

void agent_job_sample(struct agent_job *job, const struct tick *node,
                      const struct gpu_series *gpu_series, struct folder *folder)
{
    if (take_answer(job, 0))
        describe_owner(job);
    keep_asking(job);
    sampler_take_beside(job->sampler, node);
    job_gpus_record(&job->gpus, job->sampler, node->out, gpu_series);
    job->has_ended = has_ended(job);
    if (job->has_ended)
        note_unseen_end(sampler_snapshot(job->sampler));
    if (!job->file)
        start_file(job, folder, false);
    segment_add(job->file, sampler_snapshot(job->sampler));
}

void agent_job_rotate(struct agent_job *job, struct folder *folder)
{
    finish_file(job, folder);
    start_file(job, folder, true);
    segment_add(job->file, sampler_snapshot(job->sampler));
}

void agent_job_detach(struct agent_job *job, struct folder *folder)
{
    finish_file(job, folder);
    job_gpus_detach(&job->gpus);
}

void agent_job_close(struct agent_job *job, struct folder *folder)
{
    finish_file(job, folder);
    sampler_close(job->sampler);
    job_gpus_free(&job->gpus);
    owner_lookup_release(job->asking);
    owner_lookup_release(job->answered);
    free(job->found.group);
    free(job);
}
