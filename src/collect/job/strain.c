#include "collect/job/strain.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define AS_GOOD_AS_FULL 0.9

/* On v2, a group need not have the memory controller, and an ancestor counts all below it. */
static int open_kill_count(const struct cgroup *own, const struct cgroup *slurm_group)
{
    if (own->in[CGROUP_MEMORY].path)
        return file_open("%s/memory.oom_control", own->in[CGROUP_MEMORY].path);
    const struct cgroup_directory *directory =
        &(slurm_group ? slurm_group : own)->in[CGROUP_UNIFIED];
    int fd = -1;
    for (size_t length = directory->path ? strlen(directory->path) : 0; length && fd < 0;
         length = slurm_group ? 0 : cgroup_parent_length(directory, length))
        fd = file_open("%.*s/memory.events", (int)length, directory->path);
    return fd;
}

void strain_open(struct strain *strain, const struct collect_env *env, const char *level,
                 const struct cgroup *slurm_group, const struct limits *limits,
                 struct snapshot *out)
{
    struct cgroup own;
    cgroup_locate(env->root, env->job_root, &own);
    bool is_v1_job = slurm_group && slurm_group->in[CGROUP_MEMORY].path;
    *strain = (struct strain){
        .quota_fd = limits->quota_group ? file_open("%s/cpu.stat", limits->quota_group) : -1,
        .kills_fd = open_kill_count(&own, slurm_group),
        .vmstat_fd = is_v1_job ? file_open("%s/proc/vmstat", env->root) : -1,
        .full_bytes = AS_GOOD_AS_FULL * (double)limits->memory_bytes};
    cgroup_free(&own);
    if (strain->quota_fd >= 0)
        strain->held_series = snapshot_define(out, METRIC_JOB_THROTTLED, LABELS("level", level));
    if (strain->kills_fd >= 0)
        strain->kills_series = snapshot_define(out, METRIC_JOB_OOM_KILLS, LABELS("level", level));
}

/* The quota can be of a group that is older than the job. */
static void record_throttling(struct strain *strain, struct tick *tick)
{
    int64_t held_ns;
    if (strain->quota_fd < 0 || !file_reread(strain->quota_fd, &tick->scratch))
        return;
    if (text_keyed_integer(buffer_text(&tick->scratch), "throttled_usec", &held_ns))
        held_ns *= NS_PER_US;
    else if (!text_keyed_integer(buffer_text(&tick->scratch), "throttled_time", &held_ns))
        return;
    if (tick->first)
        strain->held_baseline_ns = held_ns;
    snapshot_set(tick->out, strain->held_series, (held_ns - strain->held_baseline_ns) / NS_PER_MS);
}

/* v1 counts a kill only in the victim's own group, which goes when its step ends, and only root may
 * subscribe to the job's. So a kill on the node is taken as the job's once that has filled its
 * limit. */
static void infer_kills(struct strain *strain, struct tick *tick, int64_t peak_bytes)
{
    int64_t before = strain->node_kills;
    if (strain->vmstat_fd >= 0 && file_reread(strain->vmstat_fd, &tick->scratch) &&
        text_keyed_integer(buffer_text(&tick->scratch), "oom_kill", &strain->node_kills) &&
        !tick->first && (double)peak_bytes >= strain->full_bytes)
        strain->inferred_kills += strain->node_kills - before;
}

void strain_record(struct strain *strain, struct tick *tick, bool is_baseline, bool has_turnover,
                   int64_t peak_bytes)
{
    record_throttling(strain, tick);
    if (strain->kills_fd < 0)
        return;
    infer_kills(strain, tick, peak_bytes);
    if ((has_turnover || tick->first || tick->last) &&
        file_reread(strain->kills_fd, &tick->scratch))
        text_keyed_integer(buffer_text(&tick->scratch), "oom_kill", &strain->kills);
    if (is_baseline)
        strain->kills_baseline = strain->kills;
    snapshot_set(tick->out, strain->kills_series,
                 max64(strain->kills - strain->kills_baseline, strain->inferred_kills));
}

void strain_close(struct strain *strain)
{
    file_close(&strain->quota_fd);
    file_close(&strain->kills_fd);
    file_close(&strain->vmstat_fd);
}
