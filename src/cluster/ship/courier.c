#include "cluster/ship/courier.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "cluster/clickhouse/backoff.h"
#include "cluster/ship/fork_guard.h"

/* Some 100,000 points. Its buffer doubles, and this mostly keeps it from doing so once more. */
#define BATCH_BYTES ((size_t)(400 * KIB))
/* So often it learns of a new retention or schema, and an old server drops expired days. */
#define PREPARE_PERIOD_NS (3600 * NS_PER_SECOND)
#define LONGEST_ASIDE_NS (3600 * NS_PER_SECOND)

void courier_init(struct courier *courier, const char *folder,
                  const struct shipper_options *options, say_function *say)
{
    *courier = (struct courier){.options = *options,
                                .say = say,
                                .wishes = *options->wishes,
                                .batch.limit_bytes = BATCH_BYTES};
    char *target = alloc_format("%s %s", clickhouse_database(options->client),
                                clickhouse_url(options->client));
    cursor_load(&courier->cursor, folder, target);
    free(target);
}

void courier_free(struct courier *courier)
{
    batch_clear(&courier->batch);
    cursor_free(&courier->cursor);
}

/* Its next reading starts from what the server has confirmed. */
static void put_down(struct shipment *shipment)
{
    feed_close(shipment->feed);
    shipment->feed = NULL;
}

static void set_aside(struct courier *courier, struct shipment *shipment, const char *reason)
{
    if (!shipment->told_of_failure)
        courier->say("%s is set aside, and will be tried again now and then: %s", shipment->name,
                     reason);
    shipment->told_of_failure = true;
    shipment->failures++;
    shipment->retry_ns =
        clock_now_ns() +
        backoff_ns(shipment->failures, 2 * courier->options.flush_ns, LONGEST_ASIDE_NS);
    put_down(shipment);
}

static bool is_beyond(const struct progress *later, const struct progress *earlier)
{
    return later->is_whole || later->position.second > earlier->position.second ||
           later->position.stacks_offset > earlier->position.stacks_offset;
}

static void confirm_batch(struct courier *courier)
{
    bool has_moved = false;
    EACH_SHIPMENT (shipment, &courier->cursor) {
        if (!shipment->is_in_batch)
            continue;
        if (is_beyond(&shipment->batched, &shipment->sent)) {
            has_moved = true;
            shipment->failures = 0;
        }
        cursor_confirm(&courier->cursor, shipment, shipment->batched);
        shipment->is_in_batch = shipment->travels_alone = false;
    }
    struct error why;
    if (!has_moved)
        return;
    bool is_saved = cursor_save(&courier->cursor, &why);
    if (!is_saved && !courier->cannot_save)
        courier->say("%s; after a restart, data will be sent again, which does no harm", why.text);
    courier->cannot_save = !is_saved;
}

static void take_refusal(struct courier *courier, const char *reason)
{
    size_t files = 0;
    EACH_SHIPMENT (shipment, &courier->cursor)
        files += shipment->is_in_batch;
    EACH_SHIPMENT (shipment, &courier->cursor) {
        if (!shipment->is_in_batch)
            continue;
        if (files == 1)
            set_aside(courier, shipment, reason);
        put_down(shipment);
        shipment->travels_alone = true;
        shipment->is_in_batch = false;
    }
    batch_clear(&courier->batch);
    courier->has_suspects |= files > 1;
}

/* False if the server is out of reach. */
static bool deliver(struct courier *courier, struct error *why)
{
    fork_guard_enter();
    enum clickhouse_status status =
        batch_send(&courier->batch, courier->options.client, &courier->schema, why);
    fork_guard_leave();
    if (status == CLICKHOUSE_DONE)
        confirm_batch(courier);
    else if (status == CLICKHOUSE_REFUSED)
        take_refusal(courier, why->text);
    if (status != CLICKHOUSE_DONE)
        courier->prepared_until_ns = 0;
    return status == CLICKHOUSE_DONE || status == CLICKHOUSE_REFUSED;
}

/* A file is empty for a moment after it is made, and for good if the agent is killed just then. */
static bool pick_up(struct courier *courier, struct shipment *shipment, bool is_final)
{
    char *path = alloc_format("%s/%s", courier->cursor.folder, shipment->name);
    struct stat status;
    struct error why;
    if (stat(path, &status) == 0 && status.st_size == 0 && S_ISREG(status.st_mode))
        cursor_confirm(&courier->cursor, shipment, (struct progress){FEED_START, is_final});
    else if (!(shipment->feed =
                   feed_open(path, shipment->sent.position, courier->options.thresholds, &why)))
        set_aside(courier, shipment, why.text);
    free(path);
    return shipment->feed;
}

static void tell_of_left_out(struct courier *courier, struct shipment *shipment)
{
    struct error why;
    if (shipment->told_of_left_out ||
        !feed_explain_left_out(shipment->feed, &courier->schema, &why))
        return;
    courier->say("%s", why.text);
    shipment->told_of_left_out = true;
}

static bool load(struct courier *courier, struct shipment *shipment, struct error *why)
{
    /* Asked before reading, since the file may get its last bytes and be released meanwhile. */
    bool is_final = !cursor_is_held(&courier->cursor, shipment->name);
    if (!shipment->feed && !pick_up(courier, shipment, is_final))
        return true;
    for (enum feed_status status = FEED_BATCH_FULL; status == FEED_BATCH_FULL && shipment->feed;) {
        struct error unread;
        status = feed_read(shipment->feed, &courier->batch, &courier->schema, is_final, &unread);
        shipment->is_in_batch = true;
        shipment->batched =
            (struct progress){feed_position(shipment->feed), is_final && status == FEED_AT_END};
        if (status != FEED_BATCH_FULL)
            tell_of_left_out(courier, shipment);
        if (status == FEED_FAILED)
            set_aside(courier, shipment, unread.text);
        if (shipment->batched.is_whole)
            put_down(shipment);
        if (batch_is_full(&courier->batch) && !deliver(courier, why))
            return false;
    }
    return true;
}

static bool is_due(const struct shipment *shipment)
{
    return !shipment->sent.is_whole && shipment->retry_ns <= clock_now_ns();
}

static bool load_all(struct courier *courier, struct error *why)
{
    EACH_SHIPMENT (shipment, &courier->cursor) {
        bool is_alone = shipment->travels_alone;
        if (!is_due(shipment))
            continue;
        if ((is_alone && !deliver(courier, why)) || !load(courier, shipment, why) ||
            (is_alone && !deliver(courier, why)))
            return false;
    }
    return deliver(courier, why);
}

static bool prepare(struct courier *courier, struct error *why)
{
    if (clock_now_ns() < courier->prepared_until_ns)
        return true;
    fork_guard_enter();
    bool is_ready =
        schema_prepare(courier->options.client, &courier->wishes, &courier->schema, why);
    fork_guard_leave();
    if (!is_ready)
        return false;
    courier->prepared_until_ns = clock_now_ns() + backoff_jitter_ns(PREPARE_PERIOD_NS, 0.25);
    /* Agents with different wishes must not undo each other every hour. */
    courier->wishes.yields = true;
    return true;
}

bool courier_make_round(struct courier *courier, struct error *why)
{
    cursor_refresh(&courier->cursor);
    if (!prepare(courier, why) || !deliver(courier, why))
        return false;
    courier->has_suspects = false;
    return load_all(courier, why) && (!courier->has_suspects || load_all(courier, why));
}

void courier_recall(struct courier *courier)
{
    EACH_SHIPMENT (shipment, &courier->cursor)
        shipment->retry_ns = 0;
}

size_t courier_count_unsent(const struct courier *courier)
{
    size_t count = 0;
    EACH_SHIPMENT (shipment, &courier->cursor)
        count += !shipment->sent.is_whole;
    return count;
}
