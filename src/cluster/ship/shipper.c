#include "cluster/ship/shipper.h"

#include <ctype.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/worker.h"
#include "cluster/ship/backoff.h"

/* The first flushes come sooner, so that whoever has started the agent sees it work. */
#define FIRST_FLUSH_NS (2 * NS_PER_SECOND)
#define FIRST_RETRY_NS (500 * NS_PER_MS)
#define LONGEST_RETRY_NS (60 * NS_PER_SECOND)
#define LAST_ATTEMPTS 3
#define LAST_RETRY_NS (100 * NS_PER_MS)
#define REPEAT_AFTER_NS (3600 * NS_PER_SECOND)
#define MESSAGES_AN_HOUR 8

struct logged_message {
    uint64_t digest;
    int64_t quiet_until_ns;
};

struct shipper {
    struct worker worker;
    struct batch_sender sender;
    struct logged_message logged[MESSAGES_AN_HOUR];
    bool has_logged_outage; /* of the outage that lasts */
    /* Under the lock. */
    bool stopping, stopped;
};

/* A message that differs only in its times and counts is not logged again. */
static uint64_t digest_of(const char *message)
{
    uint64_t hash = HASH_START;
    for (const unsigned char *at = (const unsigned char *)message; *at; at++)
        hash = isdigit(*at) ? hash : hash_byte(hash, *at);
    return hash;
}

static void log_outage(struct shipper *shipper, const char *message)
{
    struct logged_message *unused = NULL;
    for (size_t i = 0; i < MESSAGES_AN_HOUR; i++) {
        struct logged_message *entry = &shipper->logged[i];
        if (entry->quiet_until_ns <= clock_now_ns())
            unused = entry;
        else if (entry->digest == digest_of(message))
            return;
    }
    if (!unused)
        return;
    *unused = (struct logged_message){digest_of(message), clock_now_ns() + REPEAT_AFTER_NS};
    shipper->has_logged_outage = true;
    shipper->sender.say("%s; the data waits in the folder, and is sent once this is over", message);
}

static bool make_round(struct shipper *shipper)
{
    struct error why;
    bool works = batch_sender_send_new(&shipper->sender, &why);
    if (!works)
        log_outage(shipper, why.text);
    if (works && shipper->has_logged_outage)
        shipper->sender.say("ClickHouse takes data again, and the backlog is sent");
    shipper->has_logged_outage &= !works;
    malloc_trim(0);
    return works;
}

/* False if it is to stop. */
static bool wait_for_next_round(struct shipper *shipper, int64_t pause_ns)
{
    int64_t deadline_ns = clock_now_ns() + pause_ns;
    worker_lock(&shipper->worker);
    bool goes_on = !worker_await(&shipper->worker, &shipper->stopping, deadline_ns);
    worker_unlock(&shipper->worker);
    return goes_on;
}

static void send_remainder(struct shipper *shipper)
{
    struct batch_sender *sender = &shipper->sender;
    struct error why;
    batch_sender_retry_postponed(sender);
    bool works = batch_sender_send_new(sender, &why);
    for (int attempt = 1; attempt < LAST_ATTEMPTS && !works; attempt++) {
        clock_sleep_ns(backoff_ns(attempt, LAST_RETRY_NS, LONGEST_RETRY_NS));
        works = batch_sender_send_new(sender, &why);
    }
    size_t unsent = batch_sender_count_unsent(sender);
    if (unsent)
        sender->say("%zu recording(s) are not sent in full, and wait for the next start%s%s",
                    unsent, works ? "" : ": ", works ? "" : why.text);
}

static void run(void *state)
{
    struct shipper *shipper = state;
    int64_t flush_ns = shipper->sender.options.flush_ns, pause_ns;
    int rounds = 0, failures = 0;
    do {
        failures = make_round(shipper) ? 0 : (int)min64(failures + 1, 32);
        rounds = (int)min64(rounds + !failures, 24);
        pause_ns = failures
                       ? backoff_ns(failures, min64(FIRST_RETRY_NS, flush_ns),
                                    min64(LONGEST_RETRY_NS, 4 * flush_ns))
                       : backoff_jitter_ns(min64(FIRST_FLUSH_NS << (rounds - 1), flush_ns), 0.2);
    } while (wait_for_next_round(shipper, pause_ns));
    send_remainder(shipper);
    worker_lock(&shipper->worker);
    shipper->stopped = true;
    worker_unlock_and_wake(&shipper->worker);
}

static void destroy(void *state)
{
    struct shipper *shipper = state;
    batch_sender_free(&shipper->sender);
    free(shipper);
}

struct shipper *shipper_start(const char *folder, const struct shipper_options *options,
                              say_function *say, struct error *why)
{
    struct shipper *shipper = alloc_zeroed(1, sizeof *shipper);
    batch_sender_init(&shipper->sender, folder, options, say);
    if (worker_start(&shipper->worker, run, destroy, shipper))
        return shipper;
    error_system(why, "cannot start a thread");
    worker_release(&shipper->worker);
    return NULL;
}

void shipper_hold(struct shipper *shipper, const char *name)
{
    if (shipper)
        cursor_hold(&shipper->sender.cursor, name);
}

void shipper_release(struct shipper *shipper, const char *name)
{
    if (shipper)
        cursor_release(&shipper->sender.cursor, name);
}

bool shipper_has_sent(struct shipper *shipper, const char *name)
{
    return !shipper || cursor_has_sent(&shipper->sender.cursor, name);
}

void shipper_stop(struct shipper *shipper, int64_t deadline_ns)
{
    if (!shipper)
        return;
    worker_lock(&shipper->worker);
    shipper->stopping = true;
    worker_unlock_and_wake(&shipper->worker);
    worker_lock(&shipper->worker);
    bool has_stopped = worker_await(&shipper->worker, &shipper->stopped, deadline_ns);
    worker_unlock(&shipper->worker);
    if (!has_stopped)
        shipper->sender.say("there was no time to send all to ClickHouse; the rest waits for the "
                            "next start");
}

void shipper_free(struct shipper *shipper)
{
    if (shipper)
        worker_release(&shipper->worker);
}
