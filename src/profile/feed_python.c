/* Samples Python stacks, on a thread of the monitor: under Yama, only an ancestor of the job, or
 * the very process that it has named, may read its memory. */
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/worker.h"
#include "profile/feed.h"
#include "profile/members.h"
#include "profile/python/python.h"

/* Longer than a reading, and shorter than the default. */
#define SLICE_NS (500 * NS_PER_US)
#define FOLLOW_INTERVAL_NS (100 * NS_PER_MS)
/* A late sample also stands for those that were missed, but not for so long a time as this. */
#define LONGEST_STAND_IN_NS (250 * NS_PER_MS)
/* A reading costs several times a native sample, mostly in the kernel. So only short phases, which
 * need every sample, get the full rate. */
#define FULL_RATE_NS (3 * NS_PER_SECOND)
#define HALF_RATE_NS (10 * NS_PER_SECOND)

struct python_feed {
    struct worker worker;
    struct feed feed;
    struct members members;
    struct python_sampler *python;
    bool awaits_grant, keeps_rate;
    int64_t phase_ns;             /* when the latest began */
    int64_t follow_ns, sample_ns; /* when each is next due; the second is 0 without a Python */
    int64_t failed_walks;
};

static void follow(struct python_feed *self, int64_t now_ns)
{
    members_update(&self->members);
    python_follow(self->python, self->members.pids.items, self->members.pids.count);
    struct python_counts counts = python_count(self->python);
    self->feed.tally.lost += (uint64_t)(counts.failed_walks - self->failed_walks);
    self->failed_walks = counts.failed_walks;
    self->follow_ns = now_ns + FOLLOW_INTERVAL_NS;
    self->sample_ns = !counts.processes ? 0 : self->sample_ns ? self->sample_ns : now_ns;
    if (python_note(self->python))
        feed_note(&self->feed, python_note(self->python));
}

static void sample(struct python_feed *self, int64_t now_ns)
{
    struct tally *tally = &self->feed.tally;
    int64_t periods = 1 + (now_ns - self->sample_ns) / tally->period_ns;
    tally->weight = (uint32_t)min64(periods, 1 + LONGEST_STAND_IN_NS / tally->period_ns);
    tally->lost += (uint64_t)periods - tally->weight;
    self->sample_ns += periods * tally->period_ns;
    python_sample(self->python, now_ns, tally_add, tally);
}

static int64_t periods_per_reading(const struct python_feed *self, int64_t now_ns)
{
    int64_t age_ns = now_ns - self->phase_ns;
    return self->keeps_rate || age_ns < FULL_RATE_NS ? 1 : age_ns < HALF_RATE_NS ? 2 : 4;
}

/* Returns when there is next something to do. While it samples, it wakes for nothing else. */
static int64_t work(struct python_feed *self)
{
    int64_t now_ns = clock_now_ns();
    if (self->awaits_grant)
        return now_ns + NS_PER_SECOND;
    int64_t skipped_ns = (periods_per_reading(self, now_ns) - 1) * self->feed.tally.period_ns;
    if (self->sample_ns && now_ns >= self->sample_ns + skipped_ns)
        sample(self, now_ns);
    if (now_ns >= self->follow_ns)
        follow(self, now_ns);
    return self->sample_ns ? self->sample_ns + skipped_ns : self->follow_ns;
}

/* On a core that it shares with the job, this thread would wait until the job sleeps, and so find
 * it asleep too often. Since Linux 6.12, one that asks for a short slice goes first. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } settings = {0};
    if (syscall(SYS_sched_getattr, 0, &settings, sizeof settings, 0) != 0 ||
        settings.policy != SCHED_OTHER)
        return;
    settings.runtime_ns = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &settings, 0);
}

static void run(void *state)
{
    struct python_feed *self = state;
    ask_for_short_slices();
    self->python = python_open(self->members.set.source.root);
    for (struct feed_request request;;) {
        if (!feed_wait(&self->feed, -1, work(self)))
            continue;
        if (!feed_receive(&self->feed, &request))
            return;
        self->awaits_grant &= request.until_us == 0;
        if (request.starts_phase)
            self->phase_ns = clock_now_ns();
        feed_answer(&self->feed, &request);
    }
}

static void destroy(void *state)
{
    struct python_feed *self = state;
    python_close(self->python);
    members_close(&self->members);
    tally_free(&self->feed.tally);
    close(self->feed.fd);
    free(self);
}

bool feed_start_python_stacks(int fd, const char *root, const struct job_target *job,
                              const struct profile_options *options)
{
    struct python_feed *self = alloc_zeroed(1, sizeof *self);
    self->feed.fd = fd;
    /* A notebook's kernel can name us to Yama only once we have told it our pid. */
    self->awaits_grant = job->options.has_cells;
    self->keeps_rate = options->keeps_rate;
    tally_init(&self->feed.tally, SOURCE_PYTHON, options->frequency_hz);
    members_open(&self->members, root, job);
    bool has_started = worker_start(&self->worker, run, destroy, self);
    worker_release(&self->worker);
    return has_started;
}
