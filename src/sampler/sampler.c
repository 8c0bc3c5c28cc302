#include "sampler/sampler.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/bounded_read.h"
#include "base/clock.h"
#include "base/number.h"
#include "collect/table.h"
#include "jobvitals/version.h"
#include "sampler/helper.h"
#include "scheduler/context.h"
#include "scheduler/metadata.h"

/* The most that a job's start and its end wait for the collectors that may block. */
#define FIRST_WAIT_NS (20 * NS_PER_MS)
#define LAST_WAIT_NS (100 * NS_PER_MS)

struct source {
    const struct collector *collector;
    void *state;
    bool works;
};

struct failure {
    const struct collector *collector;
    struct error why;
};

struct sampler {
    struct sampler_setup *setup;
    struct snapshot snapshot;
    collector_set collectors;
    ARRAY(struct source) sources;
    collector_list delegated;
    struct helper *helper; /* runs those that are delegated; NULL if there are none */
    struct tick tick;
    bool started, needs_span;
    int64_t grid_ns, edge_ns;
    int64_t ended_ns; /* the time for the sample of a job that has ended, or 0 */
};

/* Each change of the metadata is written to the file again. */
void sampler_describe(struct sampler *sampler, const char *key, json_t *value)
{
    if (!json_equal(value, json_object_get(sampler->snapshot.meta, key)))
        json_object_set(snapshot_edit_meta(&sampler->snapshot), key, value);
    json_decref(value);
}

static void describe_setting(struct sampler *sampler)
{
    const struct job_target *job = sampler->tick.env->job;
    const struct scheduler *scheduler = job ? job->context.scheduled.scheduler : NULL;
    const char *mode = !job                                      ? "node"
                       : job->mode == JOB_SUPERVISED             ? "run"
                       : job->mode == JOB_SCHEDULED && scheduler ? scheduler->key
                                                                 : "attached";
    struct utsname system = {0};
    uname(&system);
    sampler_describe(sampler, "jobvitals", json_string(JOBVITALS_VERSION));
    sampler_describe(sampler, "host", json_printable(system.nodename));
    sampler_describe(sampler, "kernel", json_printable(system.release));
    sampler_describe(sampler, "mode", json_string(mode));
    sampler_describe(sampler, "interval_seconds",
                     json_measure((double)sampler->tick.env->interval_ns / 1e9));
    if (scheduler)
        sampler_describe(sampler, scheduler->key, scheduled_job_to_json(&job->context.scheduled));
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

static bool is_enabled(const struct sampler_setup *setup, const struct collector *collector)
{
    const struct collector_setting *setting =
        collectors_find(&setup->env.settings, collector->name);
    return setup->only ||
           ((!setting || setting->enabled) && (!collector->is_of_job || setup->env.job));
}

static bool add_collector(struct sampler *sampler, const struct collector *collector,
                          struct error *why)
{
    const struct collect_env *env = sampler->tick.env;
    if (collector->probe && !collector->probe(env, why))
        return false;
    /* The helper also runs those with an interval of their own. */
    if (collector->may_block || (!collector->is_of_job && !collector->feeds_job &&
                                 collect_own_interval_ns(env, collector) > env->interval_ns)) {
        *ARRAY_ADD(sampler->delegated) = collector;
        return true;
    }
    void *state = collector_open(collector, &sampler->tick, why);
    if (state)
        *ARRAY_ADD(sampler->sources) = (struct source){.collector = collector, .state = state};
    return state;
}

static bool has_substitute(const struct sampler *sampler, const struct collector *failed)
{
    EACH (source, sampler->sources)
        if (collector_substitutes_for(source->collector, failed))
            return true;
    EACH (collector, sampler->delegated)
        if (collector_substitutes_for(*collector, failed))
            return true;
    return false;
}

/* An orphan can tell that we adopted it, and may wait for ever to become the child of process 1. So
 * we adopt only while no cgroup counts for us. */
static void leave_orphans_to_group(struct sampler *sampler)
{
    struct job_target *job = &sampler->setup->job;
    if (job->mode != JOB_SUPERVISED || !sampler->tick.job_group)
        return;
    job->orphans = job_orphans_find(sampler->tick.job_group);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

static void open_collectors(struct sampler *sampler)
{
    ARRAY(struct failure) failures = {0};
    struct error why;
    struct sampler_setup *setup = sampler->setup;
    EACH (collector, sampler->collectors) {
        bool is_on = is_enabled(setup, collector);
        if (!is_on && (!collector->when_off || !setup->env.job))
            continue;
        if (!is_on)
            error_from_reason(&why, (struct reason){collector->when_off, NULL});
        if (!is_on || !add_collector(sampler, collector, &why))
            *ARRAY_ADD(failures) = (struct failure){collector, why};
        else
            sampler->needs_span |= collector->needs_span;
    }
    EACH (failure, failures)
        if (!has_substitute(sampler, failure->collector))
            collector_note_failure(failure->collector, NULL, &sampler->snapshot, &failure->why);
    free(failures.items);
    leave_orphans_to_group(sampler);

    /* After the job's collector, which must find nothing in a cgroup but the job and us. */
    if (sampler->delegated.count &&
        !(sampler->helper =
              helper_start(sampler->tick.env, &setup->job.monitor, sampler->delegated, &why)))
        EACH (collector, sampler->delegated)
            collector_note_failure(*collector, NULL, &sampler->snapshot, &why);
}

void sampler_setup_init(struct sampler_setup *setup)
{
    *setup = (struct sampler_setup){.env = {.root = "", .interval_ns = NS_PER_SECOND},
                                    .job.mode = JOB_NONE};
    job_context_read_process(&setup->job.context, environ, "", getpid());
}

static void keep_only(collector_set *collectors, const char *name)
{
    collector_set kept = {0};
    EACH (collector, *collectors)
        if (strcmp(collector->name, name) == 0)
            *ARRAY_ADD(kept) = *collector;
    free(collectors->items);
    *collectors = kept;
}

struct sampler *sampler_open(struct sampler_setup *setup)
{
    setup->env.job = setup->job.mode == JOB_NONE ? NULL : &setup->job;
    setup->job.monitor.pid = getpid();
    raise_descriptor_limit();
    bounded_read_protect_thread();
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->setup = setup;
    sampler->tick = (struct tick){.env = &setup->env, .out = &sampler->snapshot};
    snapshot_init(&sampler->snapshot);
    describe_setting(sampler);
    sampler->collectors = collector_table(&setup->env.settings);
    if (setup->only)
        keep_only(&sampler->collectors, setup->only);
    open_collectors(sampler);
    return sampler;
}

bool sampler_needs_span(const struct sampler *sampler)
{
    return sampler->needs_span;
}

struct snapshot *sampler_snapshot(struct sampler *sampler)
{
    return &sampler->snapshot;
}

const struct tick *sampler_tick(const struct sampler *sampler)
{
    return &sampler->tick;
}

static int64_t job_age_ns(const struct collect_env *env, int64_t now_ns)
{
    if (env->job && env->job->origin_ns)
        return now_ns - env->job->origin_ns;
    struct proc_stat script;
    if (!env->job || !env->job->options.from_job_start ||
        !proc_stat_read(env->root, env->job->root, &script))
        return 0;
    return at_least_zero(clock_read_ns(CLOCK_BOOTTIME) - script.start_ticks * NS_PER_TICK);
}

/* The two clocks are read one after the other, and we may be preempted in between. So the start
 * moves only if that cannot explain the difference, which means that the wall clock was set. */
static void follow_wall_clock(struct snapshot *snapshot, const struct tick *tick)
{
    int64_t before_ns = clock_now_ns(), wall_ns = clock_read_ns(CLOCK_REALTIME);
    int64_t after_ns = clock_now_ns();
    int64_t start_us = (wall_ns - (after_ns - tick->origin_ns)) / NS_PER_US;
    int64_t doubt_us = (after_ns - before_ns + SAMPLER_SMALLEST_CLOCK_STEP_NS) / NS_PER_US;
    if (tick->first || llabs(start_us - snapshot->start_epoch_us) > doubt_us)
        snapshot->start_epoch_us = start_us;
}

static void begin_tick(struct sampler *sampler, bool last)
{
    struct tick *tick = &sampler->tick;
    struct snapshot *snapshot = &sampler->snapshot;
    int64_t now_ns = tick->edge          ? sampler->edge_ns
                     : sampler->ended_ns ? sampler->ended_ns
                                         : clock_now_ns();
    int64_t interval_ns = sampler->tick.env->interval_ns;
    tick->first = !sampler->started;
    tick->last = last;
    if (tick->first) {
        sampler->grid_ns = now_ns;
        tick->origin_ns = tick->now_ns = now_ns - job_age_ns(sampler->tick.env, now_ns);
        sampler_describe(sampler, "start_monotonic_us", json_integer(tick->origin_ns / NS_PER_US));
    }
    snapshot->index += !tick->first;
    sampler->started = true;
    tick->elapsed_ns = now_ns - tick->now_ns;
    tick->now_ns = now_ns;
    tick->next_ns = now_ns + interval_ns - (now_ns - sampler->grid_ns) % interval_ns;
    snapshot->time_us = (now_ns - tick->origin_ns) / NS_PER_US;
    follow_wall_clock(snapshot, tick);
    snapshot_clear_values(snapshot);
}

static void put_health(struct sampler *sampler)
{
    EACH (collector, sampler->collectors) {
        bool works = sampler->helper && helper_gave_values(sampler->helper, collector);
        EACH (source, sampler->sources)
            works |= source->collector == collector && source->works;
        if (is_enabled(sampler->setup, collector))
            snapshot_put(&sampler->snapshot, METRIC_COLLECTOR_UP,
                         LABELS("collector", collector->name), works);
    }
}

/* The helper is awaited outside the job's time: before the first sample, and after the last. */
void sampler_take(struct sampler *sampler, bool last)
{
    struct helper *helper = sampler->helper;
    int64_t timeout_ns = sampler->setup->timeout_ns;
    if (helper && (last || !sampler->started))
        helper_ask_now(helper, last);
    if (helper && !last && !sampler->started)
        helper_await(helper, timeout_ns ? timeout_ns : FIRST_WAIT_NS, &sampler->snapshot);
    begin_tick(sampler, last);
    EACH (source, sampler->sources) {
        struct error why;
        source->works = source->collector->sample(source->state, &sampler->tick, &why);
        if (!source->works)
            collector_note_failure(source->collector, NULL, &sampler->snapshot, &why);
    }
    if (sampler->setup->job.orphans.group && !sampler->tick.job_group)
        prctl(PR_SET_CHILD_SUBREAPER, 1); /* the cgroup has come to be shared */
    if (helper && last)
        helper_await(helper, timeout_ns ? timeout_ns : LAST_WAIT_NS, &sampler->snapshot);
    if (helper)
        helper_record(helper, &sampler->tick);
    if (helper && !last)
        helper_schedule(helper, sampler->tick.next_ns);
    if (!sampler->tick.env->job)
        put_health(sampler);
    sampler->tick.edge = EDGE_NONE;
}

void sampler_take_beside(struct sampler *sampler, const struct tick *node, int64_t ended_ns)
{
    sampler->ended_ns = ended_ns > sampler->tick.now_ns ? ended_ns : 0;
    sampler->tick.node = node->node;
    sampler_take(sampler, false);
    sampler->tick.node = (struct node_activity){0};
    buffer_free(&sampler->tick.scratch); /* the next job's sampler then gets the same memory */
}

void sampler_read_ending_step(struct sampler *sampler)
{
    EACH (source, sampler->sources)
        if (source->collector->read_ending_step)
            source->collector->read_ending_step(source->state, &sampler->tick);
}

bool sampler_has_process(const struct sampler *sampler, pid_t pid)
{
    EACH (source, sampler->sources)
        if (source->collector->has_process && source->collector->has_process(source->state, pid))
            return true;
    return false;
}

json_t *sampler_save(const struct sampler *sampler)
{
    EACH (source, sampler->sources)
        if (source->collector->save)
            return source->collector->save(source->state);
    return NULL;
}

bool sampler_has_lost_helper(const struct sampler *sampler)
{
    return sampler->delegated.count && (!sampler->helper || helper_has_ended(sampler->helper));
}

bool sampler_has_heard_all(const struct sampler *sampler)
{
    return !sampler->helper || helper_has_heard_all(sampler->helper);
}

struct job_reading sampler_measure_job(struct sampler *sampler, enum cell_edge edge,
                                       struct pid_span new_pids)
{
    struct tick between = sampler->tick;
    between.now_ns = sampler->edge_ns = clock_now_ns();
    between.elapsed_ns = between.now_ns - sampler->tick.now_ns;
    between.edge = sampler->tick.edge = edge;
    between.first = false;
    between.node.new_pids = new_pids;
    struct job_reading found = {.time_us = (between.now_ns - between.origin_ns) / NS_PER_US};
    EACH (source, sampler->sources)
        if (source->collector->measure_job)
            source->collector->measure_job(source->state, &between, &found);
    sampler->tick.scratch = between.scratch;
    return found;
}

void sampler_note_churn(struct sampler *sampler, int64_t faults)
{
    sampler->tick.churned_faults = faults;
}

int sampler_look_fd(const struct sampler *sampler)
{
    EACH (source, sampler->sources)
        if (source->collector->look_fd)
            return source->collector->look_fd(source->state);
    return -1;
}

void sampler_look(struct sampler *sampler)
{
    struct tick between = sampler->tick;
    between.now_ns = clock_now_ns();
    EACH (source, sampler->sources)
        if (source->collector->look)
            source->collector->look(source->state, &between);
    sampler->tick.scratch = between.scratch;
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
        collector_close(source->collector, source->state);
    free(sampler->setup->job.monitor.excluded.items);
    job_orphans_free(&sampler->setup->job.orphans);
    free(sampler->collectors.items);
    free(sampler->delegated.items);
    free(sampler->sources.items);
    free(sampler->tick.node.core_busy_ns.items);
    collect_close_kept_files(&sampler->tick);
    buffer_free(&sampler->tick.scratch);
    snapshot_free(&sampler->snapshot);
    free(sampler);
}
