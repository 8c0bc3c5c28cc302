#include "collect/job/limit_events.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define AS_GOOD_AS_FULL 0.9

/* On v2, a group need not have the memory controller, and an ancestor counts all below it. */
static int open_kill_count(const struct cgroup *own, const struct cgroup *job_group)
{
    if (own->in[CGROUP_MEMORY].path)
        return file_open("%s/memory.oom_control", own->in[CGROUP_MEMORY].path);
    const struct cgroup_directory *directory = &(job_group ? job_group : own)->in[CGROUP_UNIFIED];
    int fd = -1;
    for (size_t length = directory->path ? strlen(directory->path) : 0; length && fd < 0;
         length = job_group ? 0 : cgroup_parent_length(directory, length))
        fd = file_open("%.*s/memory.events", (int)length, directory->path);
    return fd;
}

void limit_events_open(struct limit_events *events, const struct collect_env *env,
                       const char *level, const struct cgroup *job_group,
                       const struct limits *limits, struct snapshot *out)
{
    struct cgroup own;
    cgroup_locate(env->root, env->job->root, &own);
    bool is_v1_job = job_group && job_group->in[CGROUP_MEMORY].path;
    *events = (struct limit_events){
        .quota_fd = limits->quota_group ? file_open("%s/cpu.stat", limits->quota_group) : -1,
        .kills_fd = open_kill_count(&own, job_group),
        .vmstat_fd = is_v1_job ? file_open("%s/proc/vmstat", env->root) : -1,
        .full_bytes = AS_GOOD_AS_FULL * (double)limits->memory_bytes};
    cgroup_free(&own);
    if (events->quota_fd >= 0)
        events->held_series = snapshot_define(out, METRIC_JOB_THROTTLED, LABELS("level", level));
    if (events->kills_fd >= 0)
        events->kills_series = snapshot_define(out, METRIC_JOB_OOM_KILLS, LABELS("level", level));
}

/* The quota can be of a group that is older than the job. */
static void record_throttling(struct limit_events *events, struct tick *tick)
{
    int64_t held_ns;
    struct text stat = file_reread_text(events->quota_fd, &tick->scratch);
    if (text_keyed_integer(stat, "throttled_usec", &held_ns))
        held_ns *= NS_PER_US;
    else if (!text_keyed_integer(stat, "throttled_time", &held_ns))
        return;
    if (tick->first && !events->has_held_baseline)
        events->held_baseline_ns = held_ns;
    snapshot_set(tick->out, events->held_series, (held_ns - events->held_baseline_ns) / NS_PER_MS);
}

/* v1 counts a kill only in the victim's own group, which goes when its step ends, and only root may
 * subscribe to the job's. So a kill on the node is taken as the job's once that has filled its
 * limit. */
static void infer_kills(struct limit_events *events, struct tick *tick, int64_t peak_bytes)
{
    int64_t before = events->node_kills;
    struct text vmstat = file_reread_text(events->vmstat_fd, &tick->scratch);
    if (text_keyed_integer(vmstat, "oom_kill", &events->node_kills) && !tick->first &&
        (double)peak_bytes >= events->full_bytes)
        events->inferred_kills += events->node_kills - before;
}

void limit_events_record(struct limit_events *events, struct tick *tick, bool is_baseline,
                         bool has_turnover, int64_t peak_bytes)
{
    record_throttling(events, tick);
    if (events->kills_fd < 0)
        return;
    infer_kills(events, tick, peak_bytes);
    if (has_turnover || tick->first || tick->last)
        text_keyed_integer(file_reread_text(events->kills_fd, &tick->scratch), "oom_kill",
                           &events->kills);
    if (is_baseline)
        events->kills_baseline = events->kills;
    snapshot_set(tick->out, events->kills_series,
                 max64(events->kills - events->kills_baseline, events->inferred_kills));
}

void limit_events_close(struct limit_events *events)
{
    file_close(&events->quota_fd);
    file_close(&events->kills_fd);
    file_close(&events->vmstat_fd);
}
