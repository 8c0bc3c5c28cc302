/* The cores' counters: for the job's threads, or for the whole node. */
#include <errno.h>

#include "base/file.h"
#include "collect/counters/cpu_models.h"
#include "collect/job_limits.h"
#include "collect/job_target.h"
#include "metric/derived.h"

#define MAX_THREADS 2048
#define CORE_FIGURES                                                                               \
    METRICS(METRIC_IPC, METRIC_L2_HIT_RATIO, METRIC_L3_HIT_RATIO, METRIC_MEMORY_BANDWIDTH_ESTIMATE)

typedef ARRAY(struct perf_target) target_list;

static const enum metric_id cache_metrics[] = {METRIC_L2_HITS, METRIC_L3_HITS,
                                               METRIC_MEMORY_TRAFFIC_ESTIMATE};

/* Returns 0, or the errno of a target that is still there. A thread can end, and a core go
 * offline, at any time. */
static int add_group(struct counter_set *set, const struct counter_group *group,
                     target_list targets, const char *level, struct snapshot *out)
{
    int cause = ESRCH;
    EACH (target, targets) {
        if (counter_set_add(set, group, *target, LABELS("level", level), out))
            cause = 0;
        else if (errno == EMFILE || (cause && errno != ESRCH))
            return errno;
    }
    return cause;
}

static bool open_cores(struct counter_set *set, target_list targets, const char *level,
                       const struct tick *tick, struct error *why)
{
    struct snapshot *out = tick->out;
    const struct cpu_event_set *event_set = cpu_event_set_of(cpu_design_read(tick->env->root));
    for (size_t i = 0; event_set->groups[i]; i++) {
        int cause = add_group(set, event_set->groups[i], targets, level, out);
        if (!cause)
            continue;
        perf_explain(tick->env->root, cause, targets.count && targets.items->thread == -1, why);
        if (i == 0)
            return false;
        collect_note_failure(
            METRICS(derived_from(event_set->groups[i]->events[0].outputs[0].metric)->metric), NULL,
            out, why);
    }
    for (size_t i = 0; i < COUNT_OF(cache_metrics); i++)
        if (snapshot_find(out, 0, cache_metrics[i], LABELS("level", level)) == SIZE_MAX)
            snapshot_note_unavailable(
                out, derived_from(cache_metrics[i])->metric,
                REASON_WITH(FAILED, "jobvitals does not know this CPU model's events"));
    json_object_set_new(snapshot_edit_meta(out), "counter_formulas", json_string(event_set->name));
    return true;
}

/* All are listed before any is counted, or a new thread would count both for itself and for the
 * one that started it. */
static target_list list_job_threads(const struct collect_env *env)
{
    target_list targets = {0};
    if (env->job->mode == JOB_SUPERVISED) {
        *ARRAY_ADD(targets) = (struct perf_target){env->job->root, -1, true};
        return targets;
    }
    pid_list processes = proc_list_pids(env->root, 0);
    EACH (pid, processes) {
        if (*pid == env->job->monitor.pid || !job_has_member(env->job, env->root, *pid))
            continue;
        pid_list threads = proc_list_pids(env->root, *pid);
        EACH (thread, threads)
            *ARRAY_ADD(targets) = (struct perf_target){*thread, -1, false};
        free(threads.items);
    }
    free(processes.items);
    return targets;
}

static bool open_job(void *state, struct tick *tick, struct error *why)
{
    struct counter_set *set = state;
    set->collector = "job_counters";
    target_list targets = list_job_threads(tick->env);
    const char *level = json_string_at(tick->out->meta, "level");
    bool is_open =
        targets.count <= MAX_THREADS
            ? open_cores(set, targets, level ? level : "process", tick, why)
            : error_set(why, "the job has %zu threads, and at most %d can be attached to",
                        targets.count, MAX_THREADS);
    free(targets.items);
    return is_open;
}

static bool open_node(void *state, struct tick *tick, struct error *why)
{
    struct counter_set *set = state;
    set->collector = "node_counters";
    struct limits node;
    target_list targets = {0};
    limits_of_node(&node, tick->env->root);
    EACH (core, node.cores)
        *ARRAY_ADD(targets) = (struct perf_target){-1, *core, false};
    bool is_open = open_cores(set, targets, "system", tick, why);
    free(targets.items);
    limits_free(&node);
    return is_open;
}

static bool probe_node(const struct collect_env *env, struct error *why)
{
    if (!collect_root_is_live(env, why))
        return false;
    int fd = perf_open(&cpu_event_set_of(CPU_UNKNOWN)->groups[0]->events[0].code,
                       (struct perf_target){-1, 0, false}, -1);
    bool works = fd >= 0 || perf_explain(env->root, errno, true, why);
    file_close(&fd);
    return works;
}

const struct collector job_counters_collector = {
    .name = "job_counters",
    .about = "a job's instructions per cycle and cache hits",
    .headline_metrics = CORE_FIGURES,
    .when_off = REASON_COUNTERS_OFF,
    .is_of_job = true,
    .needs_span = true,
    .state_bytes = sizeof(struct counter_set),
    .open = open_job,
    .sample = counter_set_sample,
    .close = counter_set_close,
};

const struct collector node_counters_collector = {
    .name = "node_counters",
    .about = "the node's instructions per cycle and cache hits",
    .headline_metrics = CORE_FIGURES,
    .may_block = true, /* each read interrupts its core, and waits for it */
    .needs_span = true,
    .probe = probe_node,
    .state_bytes = sizeof(struct counter_set),
    .open = open_node,
    .sample = counter_set_sample,
    .close = counter_set_close,
};
