#include "sampler/sampler.h"

#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "collect/proc_parse.h"
#include "collect/table.h"
#include "jobvitals/version.h"
#include "sampler/helper.h"

/* The most that a job's start and its end wait for the collectors that may block. */
#define FIRST_WAIT_NS (20 * NS_PER_MS)
#define LAST_WAIT_NS (100 * NS_PER_MS)

struct source {
    const struct collector *collector;
    void *state;
    bool works;
};

struct refusal {
    const struct collector *collector;
    struct error why;
};

struct sampler {
    struct collect_env *env;
    struct snapshot snapshot;
    collector_set collectors;
    ARRAY(struct source) sources;
    collector_list delegated;
    struct helper *helper; /* runs those that are delegated; NULL if there are none */
    struct tick tick;
    bool started, ticked_last;
    int64_t origin_ns, grid_ns, edge_ns;
    uint64_t missed_ticks;
    int timer_fd; /* poll's own timeout is allowed to be late by a thousandth */
};

void sampler_describe(struct sampler *sampler, const char *key, json_t *value)
{
    json_object_set_new(snapshot_edit_meta(&sampler->snapshot), key, value);
}

void sampler_note_absent(struct sampler *sampler, const char *name, struct reason reason)
{
    snapshot_note_absent(&sampler->snapshot, name, reason);
}

static void describe_setting(struct sampler *sampler)
{
    static const char *const modes[] = {[JOB_SUPERVISED] = "run",
                                        [JOB_ATTACHED] = "attached",
                                        [JOB_SLURM] = "slurm",
                                        [JOB_NONE] = "node"};
    const struct collect_env *env = sampler->env;
    struct utsname system = {0};
    uname(&system);
    sampler_describe(sampler, "jobvitals", json_string(JOBVITALS_VERSION));
    sampler_describe(sampler, "host", json_printable(system.nodename));
    sampler_describe(sampler, "kernel", json_printable(system.release));
    sampler_describe(sampler, "mode", json_string(modes[env->mode]));
    sampler_describe(sampler, "interval_seconds", json_measure((double)env->interval_ns / 1e9));
    if (*env->slurm.id)
        sampler_describe(sampler, "slurm", slurm_job_describe(&env->slurm));
}

/* Any command has been forked by now, so it keeps the limit that it was given. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool is_enabled(const struct collect_env *env, const struct collector *collector)
{
    const struct collector_setting *setting = collectors_find(&env->settings, collector->name);
    if (env->only)
        return strcmp(collector->name, env->only) == 0;
    return (!setting || setting->enabled) && (!collector->is_of_job || env->mode != JOB_NONE);
}

static bool add_collector(struct sampler *sampler, const struct collector *collector,
                          struct error *why)
{
    const struct collect_env *env = sampler->env;
    if (collector->probe && !collector->probe(env, why))
        return false;
    /* The helper also keeps the pace of those with an interval of their own. */
    if (collector->may_block || (!collector->is_of_job && !collector->feeds_job &&
                                 collect_own_interval_ns(env, collector) > env->interval_ns)) {
        *ARRAY_ADD(sampler->delegated) = collector;
        return true;
    }
    void *state = collector_open(collector, env, &sampler->snapshot, why);
    if (state)
        *ARRAY_ADD(sampler->sources) = (struct source){.collector = collector, .state = state};
    return state;
}

static bool has_stand_in(const struct sampler *sampler, const struct collector *failed)
{
    EACH (source, sampler->sources)
        if (collector_stands_in_for(source->collector, failed))
            return true;
    EACH (collector, sampler->delegated)
        if (collector_stands_in_for(*collector, failed))
            return true;
    return false;
}

static void open_collectors(struct sampler *sampler)
{
    ARRAY(struct refusal) refusals = {0};
    struct error why;
    const struct collect_env *env = sampler->env;
    EACH (collector, sampler->collectors) {
        bool is_on = is_enabled(env, collector);
        if (!is_on && (!collector->when_off || env->only || env->mode == JOB_NONE))
            continue;
        if (!is_on)
            error_from_reason(&why, (struct reason){collector->when_off, NULL});
        if (!is_on || !add_collector(sampler, collector, &why))
            *ARRAY_ADD(refusals) = (struct refusal){collector, why};
    }
    EACH (refusal, refusals)
        if (!has_stand_in(sampler, refusal->collector))
            collector_note_failure(refusal->collector, NULL, &sampler->snapshot, &refusal->why);
    free(refusals.items);

    /* After the job's collector, which must find nothing in a cgroup but the job and us. */
    if (sampler->delegated.count &&
        !(sampler->helper = helper_start(sampler->env, sampler->delegated, &why)))
        EACH (collector, sampler->delegated)
            collector_note_failure(*collector, NULL, &sampler->snapshot, &why);
}

struct sampler *sampler_open(struct collect_env *env)
{
    raise_descriptor_limit();
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->env = env;
    sampler->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    sampler->tick.out = &sampler->snapshot;
    snapshot_init(&sampler->snapshot);
    describe_setting(sampler);
    sampler->collectors = collector_table(&env->settings);
    open_collectors(sampler);
    return sampler;
}

bool sampler_needs_span(const struct sampler *sampler)
{
    bool needs = false;
    EACH (source, sampler->sources)
        needs |= source->collector->needs_span;
    EACH (collector, sampler->delegated)
        needs |= (*collector)->needs_span;
    return needs;
}

const struct snapshot *sampler_snapshot(const struct sampler *sampler)
{
    return &sampler->snapshot;
}

struct snapshot *sampler_edit_snapshot(struct sampler *sampler)
{
    return &sampler->snapshot;
}

static int64_t job_age_ns(const struct collect_env *env)
{
    struct proc_stat script;
    if (!env->from_job_start || !proc_stat_read(env->root, env->job_root, &script))
        return 0;
    return at_least_zero(clock_read_ns(CLOCK_BOOTTIME) - script.start_ticks * NS_PER_TICK);
}

static void start_grid(struct sampler *sampler, int64_t now_ns)
{
    int64_t interval_ns = sampler->env->interval_ns;
    sampler->grid_ns = now_ns;
    sampler->origin_ns = sampler->tick.now_ns = now_ns - job_age_ns(sampler->env);
    struct itimerspec grid = {.it_interval = clock_timespec(interval_ns),
                              .it_value = clock_timespec(now_ns + interval_ns)};
    timerfd_settime(sampler->timer_fd, TFD_TIMER_ABSTIME, &grid, NULL);
    sampler_describe(sampler, "start_monotonic_us", json_integer(sampler->origin_ns / NS_PER_US));
}

static void begin_tick(struct sampler *sampler, bool last)
{
    struct tick *tick = &sampler->tick;
    struct snapshot *snapshot = &sampler->snapshot;
    int64_t now_ns = tick->edge ? sampler->edge_ns : clock_now_ns();
    int64_t interval_ns = sampler->env->interval_ns;
    tick->first = !sampler->started;
    tick->last = last;
    if (tick->first)
        start_grid(sampler, now_ns);
    else
        snapshot->index++;
    sampler->started = true;
    tick->elapsed_ns = now_ns - tick->now_ns;
    tick->now_ns = now_ns;
    tick->next_ns = now_ns + interval_ns - (now_ns - sampler->grid_ns) % interval_ns;
    snapshot->time_us = (now_ns - sampler->origin_ns) / NS_PER_US;
    snapshot->start_epoch_us =
        (clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - sampler->origin_ns)) / NS_PER_US;
    snapshot_clear_values(snapshot);
}

static void put_health(struct sampler *sampler)
{
    EACH (collector, sampler->collectors) {
        bool works = sampler->helper && helper_gave_values(sampler->helper, collector);
        EACH (source, sampler->sources)
            works |= source->collector == collector && source->works;
        if (is_enabled(sampler->env, collector))
            snapshot_put(&sampler->snapshot, METRIC_COLLECTOR_UP,
                         LABELS("collector", collector->name), works);
    }
}

/* The helper is awaited outside the job's time: before the first sample, and after the last. */
void sampler_take(struct sampler *sampler, bool last)
{
    struct helper *helper = sampler->helper;
    int64_t patience_ns = sampler->env->patience_ns;
    if (helper && (last || !sampler->started))
        helper_ask_now(helper, last);
    if (helper && !last && !sampler->started)
        helper_await(helper, patience_ns ? patience_ns : FIRST_WAIT_NS, &sampler->snapshot);
    begin_tick(sampler, last);
    EACH (source, sampler->sources) {
        struct error why;
        source->works = source->collector->sample(source->state, &sampler->tick, &why);
        if (!source->works)
            collector_note_failure(source->collector, NULL, &sampler->snapshot, &why);
    }
    if (helper && last)
        helper_await(helper, patience_ns ? patience_ns : LAST_WAIT_NS, &sampler->snapshot);
    if (helper)
        helper_record(helper, &sampler->tick, sampler->origin_ns);
    if (helper && !last)
        helper_schedule(helper, sampler->tick.next_ns);
    if (sampler->env->mode == JOB_NONE)
        put_health(sampler);
    sampler->tick.edge = EDGE_NONE;
}

void sampler_take_beside(struct sampler *sampler, const struct sampler *node)
{
    sampler->tick.node = node->tick.node;
    sampler_take(sampler, false);
    sampler->tick.node = (struct node_activity){0};
}

bool sampler_has_process(const struct sampler *sampler, pid_t pid)
{
    EACH (source, sampler->sources)
        if (source->collector->has_process && source->collector->has_process(source->state, pid))
            return true;
    return false;
}

bool sampler_has_lost_helper(const struct sampler *sampler)
{
    return sampler->delegated.count && (!sampler->helper || helper_has_ended(sampler->helper));
}

bool sampler_has_heard_all(const struct sampler *sampler)
{
    return !sampler->helper || helper_has_heard_all(sampler->helper);
}

int64_t sampler_origin_ns(const struct sampler *sampler)
{
    return sampler->origin_ns;
}

int64_t sampler_next_tick_ns(const struct sampler *sampler)
{
    return sampler->tick.next_ns;
}

struct glimpse sampler_glance(struct sampler *sampler, enum cell_edge edge,
                              struct pid_span new_pids)
{
    struct tick glance = sampler->tick;
    glance.now_ns = sampler->edge_ns = clock_now_ns();
    glance.elapsed_ns = glance.now_ns - sampler->tick.now_ns;
    glance.edge = sampler->tick.edge = edge;
    glance.first = false;
    glance.node.new_pids = new_pids;
    struct glimpse found = {.time_us = (glance.now_ns - sampler->origin_ns) / NS_PER_US};
    EACH (source, sampler->sources)
        if (source->collector->glance)
            source->collector->glance(source->state, &glance, &found);
    sampler->tick.scratch = glance.scratch;
    return found;
}

void sampler_mark(struct sampler *sampler, const char *name)
{
    snapshot_add_mark(&sampler->snapshot, sampler->snapshot.time_us, name);
}

int sampler_wait(struct sampler *sampler, const int *fds, size_t count)
{
    struct pollfd watched[SAMPLER_MAX_WATCHED + 1] = {{.fd = sampler->timer_fd, .events = POLLIN}};
    for (size_t i = 0; i < count; i++)
        watched[i + 1] = (struct pollfd){.fd = fds[i], .events = POLLIN};
    for (;;) {
        if (poll(watched, count + 1, -1) <= 0)
            continue;
        /* Taking turns keeps a flood of either kind from starving the other. */
        bool tick_first = !sampler->ticked_last;
        size_t ready = 0;
        while (ready < count && !watched[ready + 1].revents)
            ready++;
        uint64_t expirations;
        sampler->ticked_last = watched[0].revents && (tick_first || ready == count) &&
                               read(sampler->timer_fd, &expirations, sizeof expirations) > 0;
        if (sampler->ticked_last) {
            sampler->missed_ticks += expirations - 1;
            return SAMPLER_TICK;
        }
        if (ready < count)
            return (int)ready;
    }
}

uint64_t sampler_missed_ticks(const struct sampler *sampler)
{
    return sampler->missed_ticks;
}

int64_t sampler_room_ns(const struct sampler *sampler, int64_t now_ns)
{
    return min64(now_ns - sampler->tick.now_ns, sampler->tick.next_ns - now_ns);
}

void sampler_add_reaped(struct sampler *sampler, const struct reaped_child *child)
{
    EACH (source, sampler->sources)
        if (source->collector->reaped)
            source->collector->reaped(source->state, child);
}

void sampler_close(struct sampler *sampler)
{
    if (sampler->helper)
        helper_stop(sampler->helper);
    EACH (source, sampler->sources)
        if (source->collector->close)
            source->collector->close(source->state);
    free(sampler->collectors.items);
    free(sampler->delegated.items);
    free(sampler->sources.items);
    free(sampler->tick.node.core_busy_ns.items);
    buffer_free(&sampler->tick.scratch);
    snapshot_free(&sampler->snapshot);
    file_close(&sampler->timer_fd);
    free(sampler);
}
