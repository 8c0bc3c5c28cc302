/* Keeps a level's limits up to date, since a job can be resized or bind itself to other cores. */
#include "collect/job/level.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

/* The cgroups' files are read again when the job is twice as old, within these bounds. */
#define SHORTEST_PAUSE_NS (900 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_SECOND)

static void limit_tree(const struct level *level, struct limits *limits)
{
    const struct job_target *job = level->job;
    limits_apply_cgroup(limits, &level->limit_watch.place.group);
    limits_apply_affinity(limits, &level->limit_watch.affinity.cores);
    /* Any other process that we attach to may be of another job than ours. */
    if (job->mode != JOB_ATTACHED || job->options.has_cells)
        limits_apply_grant(limits, &job->context, level->set.source.root);
}

static bool has_cpuset(const struct cgroup *group)
{
    const char *unified = group->in[CGROUP_UNIFIED].path;
    char *cores = unified ? file_read_line("%s/cpuset.cpus", unified) : NULL;
    bool has = group->in[CGROUP_CPUSET].path || (cores && *cores);
    free(cores);
    return has;
}

/* Without a cpuset, a scheduler binds the batch script to all of the job's cores, and each task to
 * its share. A script that has fewer has bound itself. Only the variables tell the two apart. */
static void limit_job_group(struct level *level, struct limits *limits)
{
    const struct job_context *context = &level->job->context;
    const struct cgroup *group = &level->group.cgroup;
    struct affinity *affinity = &level->limit_watch.affinity;
    limits_apply_cgroup(limits, group);
    bool may_be_bound = strcmp(limits->cpus_source, "node") == 0 && !context->in_step;
    level->limit_watch.takes_all_tasks = may_be_bound && !context->cpus && !has_cpuset(group);
    if (level->limit_watch.takes_all_tasks) {
        affinity_add_group(affinity, level->set.source.root, cgroup_listing_path(group));
        limits_apply_affinity(limits, &affinity->cores);
    } else if (may_be_bound && context->cpus && (int64_t)affinity->first.count >= context->cpus) {
        limits_apply_affinity(limits, &affinity->first);
    }
    limits_apply_grant(limits, context, level->set.source.root);
}

static void read_limits(struct level *level, const char *root, struct limits *out)
{
    enum membership membership = level->set.membership;
    limits_of_node(out, root);
    if (membership == MEMBERS_OF_TREE)
        limit_tree(level, out);
    else if (membership == MEMBERS_OF_CGROUP)
        limit_job_group(level, out);
}

static void describe(const struct level *level, struct snapshot *out)
{
    const struct limit_watch *watch = &level->limit_watch;
    struct limits shown = level->limits;
    shown.memory_bytes = watch->judged_memory_bytes;
    shown.memory_source = watch->judged_memory_source;
    limits_describe(&shown, out, level->name);
    json_t *about = json_object_get(json_object_get(out->meta, "levels"), level->name);
    if (watch->earlier_ns)
        json_object_set_new(about, "earlier_cpu_limits",
                            json_pack("{s:f, s:f}", "seconds", (double)watch->earlier_ns / 1e9,
                                      "core_seconds", (double)watch->earlier_core_ns / 1e9));
    else
        json_object_del(about, "earlier_cpu_limits");
}

void level_open_limits(struct level *level, struct snapshot *out)
{
    struct limit_watch *watch = &level->limit_watch;
    const char *root = level->set.source.root;
    if (level->set.membership != MEMBERS_OF_USER)
        affinity_open(&watch->affinity, root, level->job->root);
    read_limits(level, root, &level->limits);
    if (level->set.membership != MEMBERS_OF_USER)
        limits_count_threads(&level->limits, root);
    watch->judged_memory_bytes = level->limits.memory_bytes;
    watch->judged_memory_source = level->limits.memory_source;
    describe(level, out);
}

/* The new limits count from the sample before. `were_wrong` says that the old ones never held. */
static void take_limits(struct level *level, struct limits *limits, struct tick *tick,
                        bool were_wrong)
{
    struct limit_watch *watch = &level->limit_watch;
    int64_t since_ns = tick->now_ns - tick->elapsed_ns - tick->origin_ns;
    if (were_wrong) {
        watch->earlier_ns = watch->earlier_core_ns = 0;
    } else if (limits->cpus != level->limits.cpus && since_ns > watch->earlier_ns) {
        watch->earlier_core_ns +=
            (int64_t)(level->limits.cpus * (double)(since_ns - watch->earlier_ns));
        watch->earlier_ns = since_ns;
    }
    /* A peak is not judged by a limit that it never had to keep. */
    if (limits->memory_bytes >= max64(level->peak.bytes, level->earlier_peak_bytes)) {
        watch->judged_memory_bytes = limits->memory_bytes;
        watch->judged_memory_source = limits->memory_source;
    }
    limits_count_threads(limits, tick->env->root);
    limits_free(&level->limits);
    level->limits = *limits;
    core_shares_allow(&level->core_shares, &limits->cores, level->name, tick->out);
    limit_events_follow_quota(&level->events, limits->quota_group, level->name, tick);
    describe(level, tick->out);
}

/* All of an agent's older jobs are due at the same tick, where they share their ancestors' files.
 */
static int64_t next_reading_ns(const struct tick *tick)
{
    int64_t pause_ns = max64(tick->now_ns - tick->origin_ns, SHORTEST_PAUSE_NS);
    return tick->now_ns + (pause_ns < LONGEST_PAUSE_NS
                               ? pause_ns
                               : LONGEST_PAUSE_NS - tick->now_ns % LONGEST_PAUSE_NS);
}

void level_follow_limits(struct level *level, struct tick *tick)
{
    struct limit_watch *watch = &level->limit_watch;
    if (level->set.membership == MEMBERS_OF_USER)
        return;
    const struct process *root = process_set_find(&level->set, level->job->root);
    bool is_tree = level->set.membership == MEMBERS_OF_TREE;
    bool has_root = is_tree && root && !proc_stat_has_exited(&root->stat);
    bool is_due = tick->now_ns >= watch->next_ns && !tick->last && level->set.processes;
    bool may_wait = level->job->options.is_one_of_many && !level->unplaced_cpu_ns && !is_due;
    if (has_root && !*tick->env->root && !may_wait) {
        core_list cores = limits_read_affinity(root->pid);
        watch->is_stale |= affinity_note_root(&watch->affinity, &cores);
        free(cores.items);
        watch->is_stale |= affinity_note_workers(&watch->affinity, &level->set, &level->tracker,
                                                 level->unplaced_cpu_ns, tick->elapsed_ns);
    }
    if (is_due)
        watch->next_ns = next_reading_ns(tick);
    if (tick->first && watch->earlier_ns)
        describe(level, tick->out); /* they are from an earlier monitor */
    if (tick->first || !(is_due || watch->is_stale))
        return;
    watch->is_stale = false;
    if (has_root) /* a command such as `systemd-run --scope` moves it into another group */
        cgroup_place_update(&watch->place, tick->env->root, root->pid);
    bool were_wrong = is_tree && affinity_update(&watch->affinity, &level->set);
    were_wrong |= watch->takes_all_tasks; /* they were those of the tasks seen so far */
    struct limits limits;
    read_limits(level, tick->env->root, &limits);
    /* A group that is removed while it is read would seem to have no limits. */
    if (limits_are_equal(&limits, &level->limits) ||
        !cgroup_exists(is_tree ? &watch->place.group : &level->group.cgroup)) {
        limits_free(&limits);
        return;
    }
    /* An agent may learn late what a scheduler granted without enforcing it. */
    were_wrong |= !is_tree && !watch->earlier_ns &&
                  strcmp(level->limits.cpus_source, "node") == 0 &&
                  strcmp(limits.cpus_source, "cgroup") != 0;
    take_limits(level, &limits, tick, were_wrong);
}

void level_close_limits(struct level *level)
{
    limits_free(&level->limits);
    affinity_free(&level->limit_watch.affinity);
    cgroup_place_free(&level->limit_watch.place);
}
