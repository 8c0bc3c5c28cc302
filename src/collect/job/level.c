#include "collect/job/level.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define GROUP_CHECK_NS NS_PER_SECOND

static const struct {
    enum metric_id metric;
    enum usage_kind kind;
    int64_t step;
} counters[] = {
    {METRIC_JOB_CPU, USAGE_CPU_NS, NS_PER_US},
    {METRIC_JOB_CPU_SYSTEM, USAGE_SYSTEM_NS, NS_PER_MS},
    {METRIC_JOB_READ_BYTES, USAGE_READ_BYTES, 512},
    {METRIC_JOB_WRITE_BYTES, USAGE_WRITE_BYTES, 512},
    {METRIC_JOB_READ_CALLS, USAGE_READ_CALLS, 1},
    {METRIC_JOB_WRITE_CALLS, USAGE_WRITE_CALLS, 1},
    {METRIC_JOB_READ_CALL_BYTES, USAGE_READ_CHARS, KIB},
    {METRIC_JOB_WRITE_CALL_BYTES, USAGE_WRITTEN_CHARS, KIB},
};

static const enum metric_id gauges[] = {
    METRIC_JOB_PROCESSES,   METRIC_JOB_THREADS, METRIC_JOB_BLOCKED, METRIC_JOB_MEMORY,
    METRIC_JOB_MEMORY_PEAK, METRIC_JOB_SWAP,    METRIC_JOB_HUGETLB};

struct level *level_open(const struct collect_env *env, const char *name,
                         enum membership membership, const struct cgroup_place *place,
                         struct snapshot *out)
{
    struct level *level = alloc_zeroed(1, sizeof *level);
    level->name = level->tracker.commands.level = level->ranks.level = name;
    const struct job_target *job = level->job = env->job;
    level->counts_from_zero = job->options.from_job_start && membership != MEMBERS_OF_USER;
    level->has_io = !job->options.without_io && file_exists("%s/proc/self/io", env->root);
    bool is_job_group = membership == MEMBERS_OF_CGROUP;
    if (membership == MEMBERS_OF_TREE)
        level->limit_watch.place = cgroup_place_copy(place);
    if (is_job_group)
        level->group = (struct own_cgroup){cgroup_copy(&place->group),
                                           .holds_profiler = job->options.profiles &&
                                                             job->context.scheduled.scheduler};
    process_set_init(&level->set, env->root, job, membership,
                     cgroup_listing_path(&level->group.cgroup));
    /* A group that is older than the job has counted more than the job, and so would one in which
     * users' collectors run. */
    if (membership == MEMBERS_OF_TREE && !level->counts_from_zero && !level->set.lacks_proc &&
        !(job->mode == JOB_SUPERVISED && collectors_run_commands(&env->settings)))
        own_cgroup_find(&level->group, &level->set, &place->group);
    cgroup_meter_open(&level->meter, env->root, &level->group.cgroup);
    struct page_events at_start = page_events_read(env->root);
    peak_init(&level->peak, env->root, &at_start);
    memory_init(&level->memory, &at_start);
    if (job->mode != JOB_SUPERVISED && !job->options.is_one_of_many &&
        level->meter.fds[CGROUP_FILE_MEMORY_STAT] >= 0)
        level->memory_watch = memory_watch_start(env->root, &level->group.cgroup);

    const char *const *labels = LABELS("level", level->name);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        if (counters[i].kind < USAGE_FIRST_IO || level->has_io)
            level->series[counters[i].metric] = snapshot_define(out, counters[i].metric, labels);
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        level->series[gauges[i]] = snapshot_define(out, gauges[i], labels);
    if (level->meter.fds[CGROUP_FILE_MEMORY_STAT] >= 0)
        level->series[METRIC_JOB_PAGE_CACHE] = snapshot_define(out, METRIC_JOB_PAGE_CACHE, labels);
    if (job->options.has_cells)
        level->series[METRIC_JOB_MEMORY_CELL_PEAK] =
            snapshot_define(out, METRIC_JOB_MEMORY_CELL_PEAK, labels);
    level_open_limits(level, out);
    core_shares_allow(&level->core_shares, &level->limits.cores, level->name, out);
    if (membership != MEMBERS_OF_USER)
        limit_events_open(&level->events, env->root, level->name,
                          is_job_group ? &level->group.cgroup : &level->limit_watch.place.group,
                          is_job_group, &level->limits, out);
    if (membership != MEMBERS_OF_USER && !level->set.lacks_proc)
        level->splitter = time_splitter_open(env, &level->set, out);
    if (membership != MEMBERS_OF_USER)
        level->sockets = sockets_open(&level->set, name, level->counts_from_zero, out);
    return level;
}

void level_add_reaped(struct level *level, const struct reaped_child *child)
{
    const struct process *seen = process_set_find(&level->set, child->pid);
    struct usage step =
        seen && !seen->gone ? usage_since(&child->total, &seen->total) : child->total;
    int64_t freed_bytes = level->memory.estimate.lazy_bytes
                              ? lazy_pages_read_freed_bytes(&level->memory.lazy, &level->set)
                              : 0;
    int64_t peak_bytes = peak_add_reaped(&level->peak, child, &step, freed_bytes);
    usage_sum_add_reaped(&level->sum, &level->set, child);
    if (child->pid == level->job->root && level->set.membership == MEMBERS_OF_TREE)
        level->limit_watch.is_stale |=
            affinity_note_root(&level->limit_watch.affinity, &child->cores);
    if (level->splitter)
        time_splitter_add_reaped(level->splitter, child);
    command_tracker_add_reaped(&level->tracker, &level->set, child, peak_bytes);
}

static void read_processes(struct level *level, const struct tick *tick)
{
    struct process_set *set = &level->set;
    bool attached = set->membership == MEMBERS_OF_TREE && level->job->mode != JOB_SUPERVISED;
    process_set_refresh(set, tick);
    usage_sum_note_departures(&level->sum, set);
    if (attached) {
        struct usage recovered = outside_parent_update(&level->outside_parent, set, tick);
        usage_add(&level->sum.settled, &recovered);
    }
    process_set_drop_gone(set);
    process_set_discover(set, tick);
    if (attached && tick->first)
        outside_parent_update(&level->outside_parent, set, tick);
    usage_sum_add_up(&level->sum, set);
}

/* When attached, an orphan of the job looks like any other process, so whatever joins is counted.
 */
static void drop_group_if_shared(struct level *level, const struct tick *tick)
{
    if (level->set.membership != MEMBERS_OF_TREE || level->job->mode != JOB_SUPERVISED ||
        !process_set_saw_forks(&level->set) ||
        (tick->now_ns - level->group_checked_ns < GROUP_CHECK_NS && !tick->last))
        return;
    level->group_checked_ns = tick->first ? 0 : tick->now_ns;
    if (!own_cgroup_still_holds(&level->group, &level->set)) {
        cgroup_meter_close(&level->meter);
        cgroup_free(&level->group.cgroup);
    }
}

static struct usage read_group(struct level *level, struct tick *tick)
{
    struct cgroup_usage *group = &level->group_usage;
    drop_group_if_shared(level, tick);
    level->group_offset_bytes +=
        own_cgroup_follow_helper(&level->group, level->job, &tick->scratch);
    /* Our clock comes first: reading it makes the kernel charge our latest time to the group. */
    bool holds_ours = level->group.holds_monitor || level->group.holds_profiler;
    int64_t our_cpu_ns =
        holds_ours ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + level->group.helper_cpu_ns : 0;
    struct cgroup_usage before = *group;
    cgroup_meter_read(&level->meter, &tick->scratch, group);
    cgroup_usage_fill_in(group, &level->at_step_end);
    if (level->job->has_read_end) /* then it loses nothing when it is removed */
        cgroup_usage_fill_in(group, &before);
    level->at_step_end = (struct cgroup_usage){0};
    struct usage usage = {.of = {[USAGE_CPU_NS] = group->cpu_ns,
                                 [USAGE_SYSTEM_NS] = group->system_ns,
                                 [USAGE_FAULTS] = group->faults,
                                 [USAGE_READ_BYTES] = group->read_bytes,
                                 [USAGE_WRITE_BYTES] = group->write_bytes}};
    if (holds_ours && group->has_cpu)
        usage.of[USAGE_CPU_NS] -= our_cpu_ns;
    return usage;
}

/* The group's memory at the start is the monitor's, and whatever earlier jobs left in tmpfs. */
static int64_t memory_of_others(const struct level *level)
{
    if (!level->group.holds_monitor)
        return 0;
    if (level->job->mode == JOB_SUPERVISED)
        return level->group_usage.memory_bytes;
    bool counts_monitor =
        level->set.monitor && !level->job->options.profiles; /* else it is a helper */
    return (counts_monitor ? level->set.monitor->memory.anonymous_bytes : 0) +
           level->group.helper_bytes;
}

/* A monitor that joins another can start after the tasks that it is for. */
static struct usage usage_before_origin(const struct level *level, const struct usage *now)
{
    int64_t origin_ns = level->job->origin_ns + clock_read_ns(CLOCK_BOOTTIME) - clock_now_ns();
    struct usage before = *now;
    EACH_PROCESS (process, &level->set)
        if (level->job->origin_ns && process->stat.start_ticks * NS_PER_TICK >= origin_ns)
            before = usage_since(&before, &process->total);
    for (int kind = 0; kind < USAGE_KINDS; kind++)
        before.of[kind] = at_least_zero(before.of[kind]);
    return before;
}

/* Both sources can only be low: processes miss what nobody waited for, and the group counts writes
 * only once they reach a local disk. Returns the step since the tick before. */
static struct usage update_usage(struct level *level, const struct usage *group_now, bool baseline)
{
    if (baseline) {
        level->process_baseline = usage_before_origin(level, &level->sum.total);
        level->group_baseline = usage_before_origin(level, group_now);
        level->group_offset_bytes = memory_of_others(level);
    }
    struct usage before = level->usage;
    struct usage by_processes = usage_since(&level->sum.total, &level->process_baseline);
    struct usage by_group = usage_since(group_now, &level->group_baseline);
    for (int kind = 0; kind < USAGE_KINDS; kind++) {
        int64_t group_value = group_now->of[kind] ? by_group.of[kind] : 0;
        level->usage.of[kind] = max64(before.of[kind], max64(by_processes.of[kind], group_value));
    }
    return usage_since(&level->usage, &before);
}

static int64_t update_memory(struct level *level, const struct tick *tick)
{
    const struct cgroup_usage *group = &level->group_usage;
    memory_update(&level->memory, &level->set, tick, !group->has_memory);
    if (level->memory.updated)
        command_tracker_add_memory(&level->tracker, &level->set);
    int64_t by_processes = level->memory.bytes;
    if (!group->has_memory)
        return by_processes;
    /* Pages stay charged to the group that a process was in when it first touched them. */
    int64_t by_group = at_least_zero(group->memory_bytes - level->group_offset_bytes);
    return level->job->mode == JOB_ATTACHED ? max64(by_group, by_processes) : by_group;
}

/* `group_before` is NULL when the group's mark so far is history. */
static void update_peak(struct level *level, int64_t memory_bytes, const struct usage *step,
                        const struct cgroup_usage *group_before)
{
    bool capped = level->job->mode != JOB_ATTACHED; /* else pages can be charged elsewhere */
    struct peak_sample sample = {.memory_bytes = memory_bytes,
                                 .mapped_shared_bytes = level->memory.estimate.shared_bytes,
                                 .surplus_bytes = level->memory.estimate.surplus_bytes,
                                 .cap_bytes = capped ? level->group_usage.charged_peak_bytes : 0,
                                 .step = *step,
                                 .unseen_faults = step->of[USAGE_FAULTS]};
    EACH_PROCESS (process, &level->set)
        sample.unseen_faults -= process->changed ? process->own_faults_step : 0;
    peak_add_sample(&level->peak, &sample);
    if (!level->group_usage.has_memory)
        peak_add_measurement(&level->peak, level->memory.measured_bytes);
    if (level->memory_watch)
        peak_add_recent(&level->peak, memory_watch_take_peak_bytes(level->memory_watch) -
                                          level->group_offset_bytes);
    if (group_before)
        peak_add_cgroup(&level->peak, &level->group_usage, group_before, level->group_offset_bytes);
}

static void watch_tmpfs(struct level *level, const struct tick *tick, int64_t memory_bytes)
{
    if (tick->first)
        level->node_shared_baseline_bytes = tick->node.shared_bytes;
    int64_t unmapped_bytes = tick->node.shared_bytes - level->node_shared_baseline_bytes -
                             level->memory.estimate.shared_bytes;
    int64_t written_bytes =
        level->usage.of[USAGE_WRITTEN_CHARS] - level->usage.of[USAGE_WRITE_BYTES];
    level->peak_with_tmpfs_bytes =
        max64(level->peak_with_tmpfs_bytes, memory_bytes + min64(unmapped_bytes, written_bytes));
}

static void add_process_steps(struct level *level, bool baseline)
{
    EACH_PROCESS (process, &level->set) {
        if (!process->changed)
            continue;
        process->unplaced_cpu_ns += process->own_cpu_step_ns;
        level->seen_faults += process->own_faults_step;
        if (baseline) /* its mark and its CPU time so far are history */
            process->memory_before = process->memory;
        command_tracker_add_peak(&level->tracker, process->pid,
                                 peak_add_process(&level->peak, process));
    }
}

/* Only a cgroup counts shared memory in swap. Only processes count a page that was written out and
 * unmapped, while the kernel still caches it. */
static int64_t swap_bytes(const struct level *level, struct tick *tick)
{
    int64_t by_group = 0;
    if (tick->node.uses_swap)
        cgroup_meter_read_swap_bytes(&level->meter, &tick->scratch, &by_group);
    return max64(by_group, level->memory.estimate.swap_bytes);
}

/* The job's peak tells of a phase only if that phase raises it. A mark follows its sample. */
static void record_phase_peak(struct level *level, struct snapshot *out)
{
    if (!out->marks.count || level->job->options.has_cells)
        return;
    size_t *series = &level->series[METRIC_JOB_MEMORY_CELL_PEAK];
    if (!level->marks_seen)
        *series = snapshot_define(out, METRIC_JOB_MEMORY_CELL_PEAK, LABELS("level", level->name));
    int64_t before_bytes = level->marks_seen == out->marks.count ? level->phase_peak_bytes : 0;
    level->phase_peak_bytes = max64(before_bytes, level->peak.recent_bytes);
    level->marks_seen = out->marks.count;
    snapshot_set(out, *series, level->phase_peak_bytes / KIB);
}

static void record(struct level *level, struct tick *tick)
{
    struct snapshot *out = tick->out;
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        if (counters[i].kind < USAGE_FIRST_IO || level->has_io)
            snapshot_set(out, level->series[counters[i].metric],
                         level->usage.of[counters[i].kind] / counters[i].step);
    int64_t processes = 0, threads = 0, blocked = 0;
    EACH_PROCESS (process, &level->set) {
        if (!proc_stat_has_exited(&process->stat)) {
            processes++;
            threads += process->stat.threads;
            blocked += process->stat.state == 'D';
        }
    }
    snapshot_set(out, level->series[METRIC_JOB_PROCESSES], processes);
    snapshot_set(out, level->series[METRIC_JOB_THREADS], threads);
    snapshot_set(out, level->series[METRIC_JOB_BLOCKED], blocked);
    snapshot_set(out, level->series[METRIC_JOB_MEMORY], level->memory_bytes / KIB);
    snapshot_set(out, level->series[METRIC_JOB_SWAP], swap_bytes(level, tick) / KIB);
    snapshot_set(out, level->series[METRIC_JOB_HUGETLB],
                 level->memory.estimate.hugetlb_bytes / KIB);
    level_record_peaks(level, out);
    record_phase_peak(level, out);
    if (level->group_usage.has_memory)
        snapshot_set(out, level->series[METRIC_JOB_PAGE_CACHE],
                     level->group_usage.cache_bytes / KIB);
    commands_record(&level->tracker.commands, out, level->usage.of[USAGE_CPU_NS],
                    max64(level->peak.bytes, level->earlier_peak_bytes));
}

void level_measure(struct level *level, struct tick *tick)
{
    bool baseline = tick->first && !level->counts_from_zero;
    struct cgroup_usage group_before = level->group_usage;
    read_processes(level, tick);
    struct usage group_now = read_group(level, tick);
    struct usage step = update_usage(level, &group_now, baseline);
    command_tracker_update(&level->tracker, &level->set, tick, baseline,
                           level->usage.of[USAGE_CPU_NS]);
    if (level->set.membership != MEMBERS_OF_USER)
        ranks_place(&level->ranks, &level->set);
    int64_t memory_bytes = update_memory(level, tick);
    /* The last sample of a kernel that died is to show what it held, not what is left. */
    if (!level_has_lost_kernel(level))
        level->memory_bytes = memory_bytes;

    update_peak(level, memory_bytes, &step, baseline ? NULL : &group_before);
    watch_tmpfs(level, tick, memory_bytes);
    add_process_steps(level, baseline);
    if (level->set.membership == MEMBERS_OF_TREE)
        level_follow_rise(level, tick);
    level->unplaced_cpu_ns += step.of[USAGE_CPU_NS];
    level->had_turnover |= level->set.lost_some || process_set_saw_forks(&level->set);
}

static void read_kills(struct level *level, struct tick *tick, const struct cgroup_usage *group,
                       bool is_step_ending)
{
    struct kill_clues clues = {.has_turnover = level->set.lost_some,
                               .is_step_ending = is_step_ending,
                               .memory_bytes = group->memory_bytes,
                               .memory_peak_bytes = level->peak.bytes,
                               .charged_bytes = group->charged_bytes,
                               .charged_peak_bytes = group->charged_peak_bytes,
                               .limit_bytes = level->limits.memory_bytes};
    EACH_PROCESS (process, &level->set)
        clues.has_turnover |= process->is_new;
    limit_events_read_kills(&level->events, &tick->scratch, &clues);
}

/* The kernel drops a group's page cache before it kills, so a full group then held only memory. The
 * job reads its programs again and again until then, which would pass for cache. Cache that is
 * still there shows that a step met a lower limit of its own. */
static void raise_peak_after_kill(struct level *level, struct snapshot *out)
{
    const struct cgroup_usage *group = &level->group_usage;
    int64_t limit_bytes = level->limits.memory_bytes;
    if (group->charged_peak_bytes < limit_bytes - limit_bytes / 32 ||
        group->cache_bytes > limit_bytes / 8)
        return;
    peak_add_measurement(&level->peak,
                         min64(group->charged_peak_bytes, limit_bytes) - level->group_offset_bytes);
    level_record_peaks(level, out);
}

void level_read_ending_step(struct level *level, struct tick *tick)
{
    if (level->set.membership != MEMBERS_OF_CGROUP)
        return;
    struct cgroup_usage now;
    cgroup_meter_read(&level->meter, &tick->scratch, &now);
    cgroup_usage_fill_in(&now, &level->at_step_end);
    level->at_step_end = now;
    read_kills(level, tick, &now, true);
}

void level_sample(struct level *level, struct tick *tick)
{
    if (!level->is_measured)
        level_measure(level, tick);
    if (level->spin)
        spin_update(level->spin, &level->set, tick);
    sockets_record(level->sockets, &level->usage, tick);
    level_follow_limits(level, tick);
    if (level->splitter)
        time_splitter_record(
            level->splitter,
            &(struct split_input){.level = level->name,
                                  .set = &level->set,
                                  .tracker = &level->tracker,
                                  .limits = &level->limits,
                                  .usage = &level->usage,
                                  .sockets = level->sockets,
                                  .is_in_cell = level->is_in_cell,
                                  .is_within_other_level = level->is_within_other_level},
            tick);
    core_shares_record(&level->core_shares, &level->set, tick, level->unplaced_cpu_ns);
    record(level, tick);
    if (level->set.membership != MEMBERS_OF_USER) {
        /* A process has to run to die. A scheduler's steps can also come and go unseen. */
        bool may_have_died = level->unplaced_cpu_ns || level->set.lost_some ||
                             level->set.membership == MEMBERS_OF_CGROUP;
        if ((level->had_turnover && may_have_died) || tick->first || tick->last)
            read_kills(level, tick, &level->group_usage, false);
        if (limit_events_record(&level->events, tick, tick->first && !level->counts_from_zero))
            raise_peak_after_kill(level, tick->out);
    }
    ranks_record(&level->ranks, &level->set, tick, level->usage.of[USAGE_CPU_NS],
                 tick->first && !level->counts_from_zero);
    level_note_accuracy(level, tick);
    level->sampled_memory_bytes = level->memory_bytes;
    level->unplaced_cpu_ns = 0;
    level->had_turnover = level->is_measured = false;
    if (level->job->options.is_one_of_many)
        buffer_free(&level->set.source.scratch);
}

void level_close(struct level *level)
{
    if (level->set.membership != MEMBERS_OF_USER)
        limit_events_close(&level->events);
    sockets_close(level->sockets);
    outside_parent_close(&level->outside_parent, &level->set);
    time_splitter_close(level->splitter);
    process_set_free(&level->set);
    memory_free(&level->memory);
    memory_watch_stop(level->memory_watch);
    command_tracker_free(&level->tracker);
    ranks_free(&level->ranks);
    free(level->core_shares.items);
    level_close_limits(level);
    cgroup_meter_close(&level->meter);
    cgroup_free(&level->group.cgroup);
    free(level);
}
