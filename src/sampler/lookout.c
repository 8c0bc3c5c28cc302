#include "sampler/lookout.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define SHORTEST_PAUSE_NS (10 * NS_PER_MS)
/* Short enough to see what is held for 100 ms. */
#define LONGEST_PAUSE_NS (60 * NS_PER_MS)
/* In the long run, glances take one part in this many of the time. What a quiet spell has saved can
 * be spent at once. */
#define BUDGET_DIVISOR 200
#define MOST_SAVED_NS (30 * NS_PER_SECOND)
#define MOST_NEW_PIDS 512
#define NOTABLE_BYTES (4 * MIB)
/* A swing of memory by this much, and by a quarter, earns a sample; one in 2 s in the long run. */
#define SWING_BYTES (64 * MIB)
#define SWING_SAMPLE_PRICE_NS (2 * NS_PER_SECOND)
#define SHORTEST_ROW_NS (50 * NS_PER_MS)

/* -1 if it cannot be read. */
static int64_t read_word(struct lookout *lookout, int fd, int position)
{
    int64_t value = -1;
    if (file_reread(fd, &lookout->scratch)) {
        struct text rest = buffer_text(&lookout->scratch);
        text_skip_words(&rest, position);
        text_integer(&rest, &value);
    }
    return value;
}

static struct pid_span find_new_pids(struct lookout *lookout)
{
    int64_t before = lookout->last_pid, last = read_word(lookout, lookout->pids_fd, 4);
    lookout->last_pid = last;
    if (last <= 0) /* unknown, so there may be some */
        return (struct pid_span){.first = 2, .last = 1};
    int64_t first = max64(last < before ? 1 : before + 1, last - MOST_NEW_PIDS);
    return (struct pid_span){(pid_t)first, last == before ? 0 : (pid_t)last};
}

void lookout_open(struct lookout *lookout, pid_t root)
{
    *lookout =
        (struct lookout){.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                         .pids_fd = file_open("/proc/loadavg"),
                         .size_fd = file_open("/proc/%d/statm", root)};
    find_new_pids(lookout);
}

/* 0 stops it. */
static void set_timer(const struct lookout *lookout, int64_t time_ns)
{
    struct itimerspec timer = {.it_value = clock_timespec(time_ns)};
    timerfd_settime(lookout->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

void lookout_glance_at_edge(struct lookout *lookout, struct sampler *sampler, enum cell_edge edge)
{
    lookout->latest = sampler_glance(sampler, edge, find_new_pids(lookout));
    lookout->started_ns = clock_now_ns();
    lookout->resident_pages = 0;
    set_timer(lookout, edge == EDGE_START ? lookout->started_ns + SHORTEST_PAUSE_NS : 0);
}

static bool earns_sample(struct lookout *lookout, const struct sampler *sampler, int64_t now_ns)
{
    int64_t bytes = lookout->latest.memory_bytes, sampled = lookout->latest.sampled_memory_bytes;
    if (llabs(bytes - sampled) < max64(SWING_BYTES, min64(bytes, sampled) / 4) ||
        sampler_room_ns(sampler, now_ns) < SHORTEST_ROW_NS ||
        lookout->samples_paid_until_ns > now_ns)
        return false;
    lookout->samples_paid_until_ns =
        max64(lookout->samples_paid_until_ns, now_ns - MOST_SAVED_NS) + SWING_SAMPLE_PRICE_NS;
    return true;
}

bool lookout_look(struct lookout *lookout, struct sampler *sampler)
{
    int64_t now_ns = clock_now_ns(), pages = read_word(lookout, lookout->size_fd, 1);
    struct pid_span new_pids = find_new_pids(lookout);
    bool has_moved = llabs(pages - lookout->resident_pages) * sysconf(_SC_PAGESIZE) > NOTABLE_BYTES;
    bool is_due = false;
    if (new_pids.last || has_moved || lookout->latest.processes > 1) {
        lookout->resident_pages = pages;
        int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        struct glimpse before = lookout->latest;
        lookout->latest = sampler_glance(sampler, EDGE_NONE, new_pids);
        cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        lookout->paid_until_ns =
            max64(lookout->paid_until_ns, now_ns - MOST_SAVED_NS) + BUDGET_DIVISOR * cpu_ns;
        if (lookout->latest.memory_bytes > before.memory_bytes + NOTABLE_BYTES)
            lookout->started_ns = now_ns;
        is_due = earns_sample(lookout, sampler, now_ns);
    }
    /* Often while the cell is young or its memory is rising. */
    int64_t pause_ns =
        min64(max64((now_ns - lookout->started_ns) / 8, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
    set_timer(lookout, max64(now_ns + pause_ns, lookout->paid_until_ns));
    return is_due;
}

void lookout_close(struct lookout *lookout)
{
    file_close(&lookout->timer_fd);
    file_close(&lookout->pids_fd);
    file_close(&lookout->size_fd);
    buffer_free(&lookout->scratch);
}
