/* Samples native stacks, in a process of its own: libdw parses whatever files the job runs. */
#include <unistd.h>

#include "base/clock.h"
#include "profile/feed.h"
#include "profile/members.h"

#ifdef JOBVITALS_HAS_NATIVE_PROFILER
#include "profile/native/native.h"

/* A short-lived program's file is still there, and little is left to do at the job's end. */
#define DRAIN_INTERVAL_NS (250 * NS_PER_MS)

static struct native *open_for(const struct job_target *job, const struct profile_options *options,
                               struct error *why)
{
    pid_t root = job->root;
    struct native_options wanted = {.target = options->is_node_wide         ? NATIVE_NODE
                                              : job->mode == JOB_SUPERVISED ? NATIVE_FROM_EXEC
                                                                            : NATIVE_RUNNING,
                                    .pids = {.items = &root, .count = 1},
                                    .cgroup = options->cgroup,
                                    .job_namer = options->job_namer,
                                    .frequency_hz = options->frequency_hz,
                                    .stack_bytes = options->stack_bytes};
    EACH (pid, job->monitor.excluded)
        *ARRAY_ADD(wanted.excluded) = *pid;
    *ARRAY_ADD(wanted.excluded) = job->monitor.pid;
    struct native *native = native_open(&wanted, why);
    free(wanted.excluded.items);
    return native;
}

static void take_counts(struct feed *feed, const struct native *native, uint64_t *lost_before)
{
    struct native_counts counts = native_counts(native);
    feed->tally.lost += counts.lost_samples - *lost_before;
    *lost_before = counts.lost_samples;
    if (counts.left_out_threads) {
        struct error why;
        error_set(&why,
                  "%zu thread(s) have no native stacks: they are another user's or not dumpable, "
                  "or `ulimit -n` has no room for them",
                  counts.left_out_threads);
        feed_note(feed, &why);
    }
}

static void sample(struct feed *feed, struct native *native, struct members *joiners)
{
    uint64_t lost_before = 0;
    for (struct feed_request request;;) {
        bool is_asked = feed_wait(feed, native_fd(native), clock_now_ns() + DRAIN_INTERVAL_NS);
        if (is_asked && !feed_receive(feed, &request))
            return;
        /* Listed first, so that the drain tells of those that were forked with timers. */
        if (joiners)
            members_update(joiners);
        native_drain(native, tally_add, &feed->tally);
        if (joiners)
            native_adopt(native, joiners->pids);
        take_counts(feed, native, &lost_before);
        if (is_asked)
            feed_answer(feed, &request);
    }
}

void feed_native_stacks(int fd, const char *root, const struct job_target *job,
                        const struct profile_options *options)
{
    struct feed feed = {.fd = fd};
    struct members members;
    struct error why = {0};
    tally_init(&feed.tally, SOURCE_NATIVE, options->frequency_hz);
    members_open(&members, root, job);
    struct native *native = open_for(job, options, &why);
    if (native)
        sample(&feed, native, members.is_of_cgroup && !options->is_node_wide ? &members : NULL);
    else
        feed_note(&feed, &why);
    /* The process ends next, which frees all of it sooner than we could. */
}

bool feed_native_probe(pid_t pid, struct error *why)
{
    struct job_target job = {.mode = JOB_ATTACHED, .root = pid, .monitor.pid = getpid()};
    struct native *native = open_for(&job, &(struct profile_options){0}, why);
    bool works = native;
    native_close(native);
    return works;
}

#else

bool feed_native_probe(pid_t pid, struct error *why)
{
    (void)pid;
    error_set(why, "this jobvitals was built without native stacks");
    return error_advise(why, "build it with elfutils' headers and -DJOBVITALS_PROFILER=ON");
}

void feed_native_stacks(int fd, const char *root, const struct job_target *job,
                        const struct profile_options *options)
{
    (void)root;
    (void)options;
    struct error why;
    feed_native_probe(job->root, &why);
    feed_note(&(struct feed){.fd = fd}, &why);
}

#endif
