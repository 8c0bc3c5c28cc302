#include "sampler/sampler.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "collect/proc_parse.h"
#include "jobvitals/version.h"

struct source {
    const struct collector *collector;
    void *state;
};

struct sampler {
    const struct collect_env *env;
    struct snapshot snapshot;
    ARRAY(struct source) sources;
    struct tick tick;
    bool started, ticked_last;
    int64_t origin_ns, grid_ns;
    int timer_fd; /* poll's own timeout is allowed to be late by a thousandth */
};

static void note_failure(struct sampler *sampler, const struct collector *collector,
                         const struct error *why)
{
    for (const enum metric_id *metric = collector->headline_metrics; *metric != METRIC_COUNT;
         metric++)
        snapshot_note_unavailable(&sampler->snapshot, *metric, why->text);
}

void sampler_describe(struct sampler *sampler, const char *key, json_t *value)
{
    json_object_set_new(snapshot_edit_meta(&sampler->snapshot), key, value);
}

static void describe_setting(struct sampler *sampler)
{
    static const char *const modes[] = {
        [JOB_SUPERVISED] = "run", [JOB_ATTACHED] = "attached", [JOB_SLURM] = "slurm"};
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

struct sampler *sampler_open(const struct collect_env *env)
{
    raise_descriptor_limit();
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->env = env;
    sampler->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    sampler->tick.out = &sampler->snapshot;
    snapshot_init(&sampler->snapshot);
    describe_setting(sampler);
    for (const struct collector *const *collector = collector_table; *collector; collector++) {
        struct error why;
        void *state = (*collector)->open(env, &sampler->snapshot, &why);
        if (state)
            *ARRAY_ADD(sampler->sources) = (struct source){*collector, state};
        else
            note_failure(sampler, *collector, &why);
    }
    return sampler;
}

const struct snapshot *sampler_snapshot(const struct sampler *sampler)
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
    int64_t now_ns = clock_now_ns(), interval_ns = sampler->env->interval_ns;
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
    snapshot->start_epoch_us = clock_read_ns(CLOCK_REALTIME) / NS_PER_US - snapshot->time_us;
    snapshot_clear_values(snapshot);
}

void sampler_take(struct sampler *sampler, bool last)
{
    struct source *first = sampler->sources.items, *end = first + sampler->sources.count;
    for (struct source *source = first; source < end; source++)
        if ((last || !sampler->started) && source->collector->prepare)
            source->collector->prepare(source->state);
    begin_tick(sampler, last);
    for (struct source *source = first; source < end; source++) {
        struct error why;
        if (!source->collector->sample(source->state, &sampler->tick, &why))
            note_failure(sampler, source->collector, &why);
    }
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
        if (sampler->ticked_last)
            return SAMPLER_TICK;
        if (ready < count)
            return (int)ready;
    }
}

void sampler_add_reaped(struct sampler *sampler, const struct reaped_child *child)
{
    for (size_t i = 0; i < sampler->sources.count; i++) {
        const struct source *source = &sampler->sources.items[i];
        if (source->collector->reaped)
            source->collector->reaped(source->state, child);
    }
}

void sampler_close(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->sources.count; i++)
        sampler->sources.items[i].collector->close(sampler->sources.items[i].state);
    free(sampler->sources.items);
    free(sampler->tick.node.core_busy_ns.items);
    buffer_free(&sampler->tick.scratch);
    snapshot_free(&sampler->snapshot);
    file_close(&sampler->timer_fd);
    free(sampler);
}
