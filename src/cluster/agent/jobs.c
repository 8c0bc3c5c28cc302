#include "cluster/agent/jobs.h"

#include <string.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "collect/job_limits.h"

/* Under a second, so that a tick's jitter skips no search. */
#define SEARCH_PAUSE_NS (900 * NS_PER_MS)
/* For the owners of all the new jobs of a tick, and for that of one between ticks. A later answer
 * is still taken. */
#define LOOKUP_WAIT_NS (50 * NS_PER_MS)
#define SHORT_LOOKUP_WAIT_NS (2 * NS_PER_MS)

#define LONGEST_SET_UP_NS (2 * NS_PER_SECOND)
#define SAVE_PAUSE_NS (10 * NS_PER_SECOND)
#define COMPLAINT_PAUSE_NS (3600 * NS_PER_SECOND)
/* Those of a job's levels, and its file. The rest are for the node. */
#define DESCRIPTORS_PER_JOB 48
#define DESCRIPTORS_OF_NODE 256

/* A tree keeps the id that it was found under, even if it changes its name. It also stays a tree
 * if its cgroup is found later. */
static struct agent_job *find_running(const struct jobs *jobs, const struct found_job *found)
{
    EACH (job, jobs->running) {
        const struct found_job *own = &(*job)->found;
        if (strcmp(own->id, found->id) == 0
                ? own->instance == found->instance || found_job_has_group(own) ||
                      (own->root && found->group)
                : found->root && sampler_has_process((*job)->sampler, found->root))
            return *job;
    }
    return NULL;
}

static bool is_batch_job(const struct found_job *found)
{
    return found->scheduler && !found->scheduler->is_container;
}

/* Any user can start many trees or containers, which must leave room for batch jobs. */
static bool has_room(struct jobs *jobs, const struct found_job *found)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t usable = limit.rlim_cur > INT32_MAX ? INT32_MAX : (int64_t)limit.rlim_cur;
    int64_t most =
        min64(at_least_zero(usable - DESCRIPTORS_OF_NODE) / DESCRIPTORS_PER_JOB, JOBS_MAX);
    int64_t all = (int64_t)jobs->running.count, others = 0;
    EACH (job, jobs->running)
        others += !is_batch_job(&(*job)->found);
    if (all < most && (is_batch_job(found) || others < most / 2))
        return true;
    if (clock_now_ns() >= jobs->next_complaint_ns) {
        jobs->next_complaint_ns = clock_now_ns() + COMPLAINT_PAUSE_NS;
        jobs->say("job %s is not recorded for now: there is room for %d jobs, half of them outside "
                  "a batch scheduler%s",
                  found->id, (int)most,
                  most < JOBS_MAX ? "; a higher `ulimit -Hn` gives more" : "");
    }
    return false;
}

/* A shell can start one job, and then become another. */
static pid_list list_trees(const struct jobs *jobs)
{
    pid_list roots = {0};
    EACH (job, jobs->running)
        if ((*job)->found.root)
            *ARRAY_ADD(roots) = (*job)->found.root;
    return roots;
}

static void load(struct jobs *jobs, const char *root)
{
    jobs->boot_id = file_read_line("%s/proc/sys/kernel/random/boot_id", root);
    if (!jobs->boot_id)
        jobs->boot_id = alloc_string("");
    json_t *saved = folder_load_jobs(jobs->folder);
    const char *boot_id = json_string_at(saved, "boot_id");
    if (boot_id && strcmp(boot_id, jobs->boot_id) == 0)
        jobs->saved = json_incref(json_object_get(saved, "jobs"));
    json_decref(saved);
}

static void append_json(struct buffer *out, const char *before, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    buffer_append(out, before, strlen(before));
    buffer_append(out, text ? text : "null", strlen(text ? text : "null"));
    free(text);
    json_decref(value);
}

/* One job at a time, since a tree of JSON takes ten times the memory of its text. */
static void save(struct jobs *jobs)
{
    struct buffer saved = {0};
    if (jobs->running.count) {
        append_json(&saved, "{\"boot_id\":", json_printable(jobs->boot_id));
        EACH (job, jobs->running)
            append_json(&saved, job == jobs->running.items ? ",\"jobs\":[" : ",",
                        agent_job_save(*job));
        buffer_printf(&saved, "]}");
    }
    folder_save_jobs(jobs->folder, saved.bytes ? saved.bytes : alloc_string(""));
    jobs->next_save_ns = jobs->running.count ? clock_now_ns() + SAVE_PAUSE_NS : WORKER_FOREVER;
}

static const json_t *find_saved(const struct jobs *jobs, const char *id)
{
    size_t i;
    const json_t *saved;
    json_array_foreach (jobs->saved, i, saved)
        if (json_string_at(saved, "id") && strcmp(json_string_at(saved, "id"), id) == 0)
            return saved;
    return NULL;
}

static struct agent_job *open_job(struct jobs *jobs, struct agent_job_start start)
{
    if ((!start.processes.count && !start.start_ns) || !has_room(jobs, start.found)) {
        free(start.processes.items);
        return NULL;
    }
    start.saved = find_saved(jobs, start.found->id);
    if (start.group) {
        announcements_update(&jobs->announcements, jobs->node->root);
        start.announcement =
            announcements_find(&jobs->announcements, start.found->scheduler, start.found->id);
    }
    return agent_job_open(&start, jobs->node, jobs->host);
}

static void keep_job(struct jobs *jobs, struct agent_job *job)
{
    if (!job)
        return;
    if (job->found.root)
        job->setup.job.monitor.excluded = list_trees(jobs);
    struct announcement *announcement =
        announcements_find(&jobs->announcements, job->found.scheduler, job->found.id);
    if (announcement)
        announcement->is_recorded = true;
    *ARRAY_ADD(jobs->running) = job;
    jobs->next_save_ns = 0;
}

static void add_tree(struct jobs *jobs, const struct found_job *found, int64_t deadline_ns)
{
    if (!find_running(jobs, found))
        keep_job(jobs, open_job(jobs, (struct agent_job_start){
                                          .found = found,
                                          .processes = found_job_list_processes(found, ""),
                                          .deadline_ns = deadline_ns}));
}

/* On cgroup v1, the process of root's that keeps a job's groups open starts before the last of them
 * is made. A job that was opened then would lack that group's counters for good. */
static bool is_being_set_up(const struct jobs *jobs, const struct watched_group *group,
                            pid_list processes)
{
    const struct cgroup_directory *in = group->cgroup.in;
    return !in[CGROUP_UNIFIED].path && !(in[CGROUP_CPUACCT].path && in[CGROUP_MEMORY].path) &&
           group->step_start_ns && clock_now_ns() - group->step_start_ns < LONGEST_SET_UP_NS &&
           !ARRAY_FIND(pid, processes, proc_read_status(jobs->node->root, *pid, "Uid") > 0);
}

static bool has_one_step(const struct watched_group *group)
{
    string_list steps = cgroup_list_children(group->found.group);
    bool has = steps.count == 1;
    string_list_free(&steps);
    return has;
}

/* Takes over the processes. */
static struct agent_job *add_scheduled(struct jobs *jobs, struct watched_group *group,
                                       pid_list processes, int64_t deadline_ns)
{
    if (processes.count)
        finder_locate(jobs->finder, &group->found, &group->cgroup);
    if (is_being_set_up(jobs, group, processes))
        processes.count = 0;
    struct agent_job *job = open_job(jobs, (struct agent_job_start){.found = &group->found,
                                                                    .group = &group->cgroup,
                                                                    .processes = processes,
                                                                    .deadline_ns = deadline_ns});
    keep_job(jobs, job);
    group->is_unrecorded &= !job;
    /* On a node where the job starts nothing, no step's end will be told. */
    if (job && has_one_step(group))
        agent_job_read_ending_step(job);
    return job;
}

/* Until a task has started its program, it has the name and the variables of its parent. */
static bool has_started_program(const struct jobs *jobs, const struct found_job *found,
                                pid_list processes)
{
    struct proc_stat stat;
    return processes.count && proc_stat_read(jobs->node->root, processes.items[0], &stat) &&
           !(found->scheduler->daemon && strcmp(stat.name, found->scheduler->daemon) == 0);
}

static bool look_at_new_step(void *context, struct watched_group *group)
{
    struct jobs *jobs = context;
    struct agent_job *job = find_running(jobs, &group->found);
    if (!job) {
        pid_list processes = found_job_list_processes(&group->found, jobs->node->root);
        if (has_started_program(jobs, &group->found, processes))
            job = add_scheduled(jobs, group, processes, clock_now_ns() + SHORT_LOOKUP_WAIT_NS);
        else
            free(processes.items);
    }
    group->is_unrecorded &= !job;
    if (!job)
        return false;
    agent_job_note_step(job, group->step_start_ns);
    return agent_job_learn_owner(job);
}

/* A job can end before any of its processes was seen. It is then recorded if all of its groups
 * could still be read. */
static void read_ending_step(void *context, struct watched_group *group)
{
    struct jobs *jobs = context;
    struct agent_job *job = find_running(jobs, &group->found);
    bool is_new = !job && group->is_unrecorded;
    if (is_new) {
        finder_locate(jobs->finder, &group->found, &group->cgroup);
        job = open_job(jobs, (struct agent_job_start){.found = &group->found,
                                                      .group = &group->cgroup,
                                                      .start_ns = group->step_start_ns});
    }
    group->is_unrecorded = false;
    if (!job)
        return;
    agent_job_note_step(job, group->step_start_ns);
    agent_job_read_ending_step(job);
    if (is_new && job->ended_ns && !job->end_read_ns)
        agent_job_close(job, jobs->folder);
    else if (is_new)
        keep_job(jobs, job);
}

void jobs_open(struct jobs *jobs, const char *root)
{
    load(jobs, root);
    /* An earlier agent may have recorded these. */
    announcements_update(&jobs->announcements, root);
    EACH (announcement, jobs->announcements)
        announcement->is_recorded = true;
    group_watch_open(&jobs->watch, jobs->finder,
                     (struct group_handlers){look_at_new_step, read_ending_step, jobs});
}

static void add_saved_trees(struct jobs *jobs, int64_t deadline_ns)
{
    size_t i;
    const json_t *saved;
    struct found_job found;
    json_array_foreach (jobs->saved, i, saved)
        if (agent_job_find_saved_tree(saved, jobs->node->root, &found))
            add_tree(jobs, &found, deadline_ns);
}

static void add_missed_jobs(struct jobs *jobs, int64_t deadline_ns)
{
    announcements_update(&jobs->announcements, jobs->node->root);
    EACH (announcement, jobs->announcements) {
        const struct scheduled_job *scheduled = &announcement->context.scheduled;
        if (!announcement->end_ns || announcement->is_recorded || !scheduled->scheduler)
            continue;
        announcement->is_recorded = true;
        struct found_job found = {.scheduler = scheduled->scheduler};
        text_copy(text_of(scheduled->id), found.id, sizeof found.id);
        job_id_make_safe(found.id);
        struct agent_job_start start = {.found = &found,
                                        .announcement = announcement,
                                        .start_ns = announcement->start_ns,
                                        .end_ns = announcement->end_ns,
                                        .deadline_ns = deadline_ns};
        *ARRAY_ADD(jobs->running) = agent_job_open(&start, jobs->node, jobs->host);
    }
}

static bool is_recorded(const void *context, pid_t pid)
{
    const struct jobs *jobs = context;
    return ARRAY_FIND(job, jobs->running, sampler_has_process((*job)->sampler, pid));
}

static void add_new_jobs(struct jobs *jobs)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns - jobs->searched_ns < SEARCH_PAUSE_NS)
        return;
    jobs->searched_ns = now_ns;
    if (jobs->finder->has_pattern)
        add_saved_trees(jobs, now_ns + LOOKUP_WAIT_NS);
    /* Only a sample shows which processes those trees have started in the meantime. */
    if (jobs->saved && jobs->running.count)
        finder_put_off_plain_jobs(jobs->finder);
    group_watch_search(&jobs->watch);
    EACH (group, jobs->watch.groups)
        if (!find_running(jobs, &group->found))
            add_scheduled(jobs, group, found_job_list_processes(&group->found, jobs->node->root),
                          now_ns + LOOKUP_WAIT_NS);
    add_missed_jobs(jobs, now_ns + LOOKUP_WAIT_NS);
    found_jobs all = finder_list_plain_jobs(jobs->finder, is_recorded, jobs);
    EACH (found, all)
        add_tree(jobs, found, now_ns + LOOKUP_WAIT_NS);
    found_jobs_free(&all);
    json_decref(jobs->saved);
    jobs->saved = NULL;
}

void jobs_sample(struct jobs *jobs, const struct tick *node)
{
    limits_share_readings(true);
    add_new_jobs(jobs);
    gpu_series_update(&jobs->gpu_series, node->out);
    size_t kept = 0;
    EACH (job, jobs->running) {
        agent_job_sample(*job, node, &jobs->gpu_series, jobs->folder);
        if ((*job)->has_ended)
            agent_job_close(*job, jobs->folder);
        else
            jobs->running.items[kept++] = *job;
    }
    jobs->running.count = kept;
    limits_share_readings(false);
    if (node->now_ns >= jobs->next_save_ns)
        save(jobs);
}

bool jobs_have_file(const struct jobs *jobs, int64_t opened_before_ns)
{
    return ARRAY_FIND(job, jobs->running, (*job)->file->opened_ns < opened_before_ns);
}

void jobs_rotate(struct jobs *jobs, int64_t opened_before_ns)
{
    EACH (job, jobs->running)
        if ((*job)->file->opened_ns < opened_before_ns)
            agent_job_rotate(*job, jobs->folder);
}

void jobs_detach(struct jobs *jobs)
{
    EACH (job, jobs->running)
        agent_job_detach(*job, jobs->folder);
    free(jobs->gpu_series.ids.items);
    jobs->gpu_series = (struct gpu_series){0};
}

void jobs_close(struct jobs *jobs)
{
    if (jobs->searched_ns)
        save(jobs);
    json_decref(jobs->saved);
    free(jobs->boot_id);
    group_watch_close(&jobs->watch);
    EACH (job, jobs->running)
        agent_job_close(*job, jobs->folder);
    free(jobs->running.items);
    free(jobs->announcements.items);
    free(jobs->gpu_series.ids.items);
}
