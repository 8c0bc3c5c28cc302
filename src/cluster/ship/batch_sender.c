#include "cluster/ship/batch_sender.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "cluster/clickhouse/coarse_rollups.h"
#include "cluster/clickhouse/job_totals.h"
#include "cluster/ship/backoff.h"
#include "cluster/ship/fork_guard.h"

/* Some 100,000 points. Its buffer doubles, and this mostly keeps it from doing so once more. */
#define BATCH_BYTES ((size_t)(400 * KIB))
/* This often, the agent checks for a new retention or schema, and has an old server drop expired
 * days. */
#define PREPARE_PERIOD_NS (3600 * NS_PER_SECOND)
#define LONGEST_POSTPONEMENT_NS (3600 * NS_PER_SECOND)
/* Merging a very wide and long job may take this share of a core at most. */
#define TOTALS_CPU_SHARE 0.01
#define TOTALS_FREE_CPU_NS (100 * NS_PER_MS)
/* This often, the agent has stale hours renewed, for about so long at most. */
#define RENEWAL_PERIOD_NS (300 * NS_PER_SECOND)
#define RENEWAL_NS (2 * NS_PER_SECOND)

void batch_sender_init(struct batch_sender *sender, const char *folder,
                       const struct shipper_options *options, say_function *say)
{
    *sender = (struct batch_sender){.options = *options,
                                    .say = say,
                                    .choices = *options->choices,
                                    .batch.limit_bytes = BATCH_BYTES};
    char *target = alloc_format("%s %s", clickhouse_database(options->client),
                                clickhouse_url(options->client));
    cursor_load(&sender->cursor, folder, target);
    free(target);
}

void batch_sender_free(struct batch_sender *sender)
{
    batch_clear(&sender->batch);
    string_list_free(&sender->stale_jobs);
    cursor_free(&sender->cursor);
}

/* The next reading of the file starts from what the server has confirmed. */
static void close_reader(struct upload *upload)
{
    row_source_close(upload->source);
    upload->source = NULL;
}

static void postpone(struct batch_sender *sender, struct upload *upload, const char *reason)
{
    if (!upload->has_logged_failure)
        sender->say("%s is set aside, and will be tried again now and then: %s", upload->name,
                    reason);
    upload->has_logged_failure = true;
    upload->failures++;
    upload->retry_ns = clock_now_ns() + backoff_ns(upload->failures, 2 * sender->options.flush_ns,
                                                   LONGEST_POSTPONEMENT_NS);
    close_reader(upload);
}

static bool is_beyond(const struct progress *later, const struct progress *earlier)
{
    return later->is_whole || later->position.second > earlier->position.second ||
           later->position.stacks_offset > earlier->position.stacks_offset;
}

static void confirm_batch(struct batch_sender *sender)
{
    bool has_moved = false;
    EACH_UPLOAD (upload, &sender->cursor) {
        if (!upload->is_in_batch)
            continue;
        if (is_beyond(&upload->batched, &upload->sent)) {
            has_moved = true;
            upload->failures = 0;
        }
        cursor_confirm(&sender->cursor, upload, upload->batched);
        upload->is_in_batch = upload->is_sent_alone = false;
    }
    struct error why;
    if (!has_moved)
        return;
    bool is_saved = cursor_save(&sender->cursor, &why);
    if (!is_saved && !sender->cannot_save)
        sender->say("%s; after a restart, data will be sent again, which does no harm", why.text);
    sender->cannot_save = !is_saved;
}

static void handle_refusal(struct batch_sender *sender, const char *reason)
{
    size_t files = 0;
    EACH_UPLOAD (upload, &sender->cursor)
        files += upload->is_in_batch;
    EACH_UPLOAD (upload, &sender->cursor) {
        if (!upload->is_in_batch)
            continue;
        if (files == 1)
            postpone(sender, upload, reason);
        close_reader(upload);
        upload->is_sent_alone = true;
        upload->is_in_batch = false;
    }
    batch_clear(&sender->batch);
    sender->must_retry_singly |= files > 1;
}

/* False if the server is out of reach. */
static bool send_batch(struct batch_sender *sender, struct error *why)
{
    fork_guard_enter();
    enum clickhouse_status status =
        batch_send(&sender->batch, sender->options.client, &sender->schema, why);
    fork_guard_leave();
    if (status == CLICKHOUSE_DONE)
        confirm_batch(sender);
    else if (status == CLICKHOUSE_REFUSED)
        handle_refusal(sender, why->text);
    if (status != CLICKHOUSE_DONE)
        sender->prepared_until_ns = 0;
    return status == CLICKHOUSE_DONE || status == CLICKHOUSE_REFUSED;
}

/* A file is empty for a moment after it is made, and for good if the agent is killed just then. */
static bool open_reader(struct batch_sender *sender, struct upload *upload, bool is_final)
{
    char *path = alloc_format("%s/%s", sender->cursor.folder, upload->name);
    struct stat status;
    struct error why;
    if (stat(path, &status) == 0 && status.st_size == 0 && S_ISREG(status.st_mode))
        cursor_confirm(&sender->cursor, upload, (struct progress){ROW_POSITION_START, is_final});
    else if (!(upload->source =
                   row_source_open(path, upload->sent.position, sender->options.thresholds, &why)))
        postpone(sender, upload, why.text);
    free(path);
    return upload->source;
}

static void log_left_out(struct batch_sender *sender, struct upload *upload)
{
    struct error why;
    if (upload->has_logged_left_out ||
        !row_source_explain_left_out(upload->source, &sender->schema, &why))
        return;
    sender->say("%s", why.text);
    upload->has_logged_left_out = true;
}

static bool add_to_batch(struct batch_sender *sender, struct upload *upload, struct error *why)
{
    /* Asked before reading, since the file may get its last bytes and be released meanwhile. */
    bool is_final = !cursor_is_held(&sender->cursor, upload->name);
    if (!upload->source && !open_reader(sender, upload, is_final))
        return true;
    for (enum rows_status status = ROWS_BATCH_FULL; status == ROWS_BATCH_FULL && upload->source;) {
        struct error unread;
        status =
            row_source_read(upload->source, &sender->batch, &sender->schema, is_final, &unread);
        upload->is_in_batch = true;
        row_source_note_job(upload->source, &sender->stale_jobs);
        upload->batched = (struct progress){row_source_position(upload->source),
                                            is_final && status == ROWS_AT_END};
        if (status != ROWS_BATCH_FULL)
            log_left_out(sender, upload);
        if (status == ROWS_FAILED)
            postpone(sender, upload, unread.text);
        if (upload->batched.is_whole)
            close_reader(upload);
        if (batch_is_full(&sender->batch) && !send_batch(sender, why))
            return false;
    }
    return true;
}

static bool is_due(const struct upload *upload)
{
    return !upload->sent.is_whole && upload->retry_ns <= clock_now_ns();
}

static bool send_due_files(struct batch_sender *sender, struct error *why)
{
    EACH_UPLOAD (upload, &sender->cursor) {
        bool is_alone = upload->is_sent_alone;
        if (!is_due(upload))
            continue;
        if ((is_alone && !send_batch(sender, why)) || !add_to_batch(sender, upload, why) ||
            (is_alone && !send_batch(sender, why)))
            return false;
    }
    return send_batch(sender, why);
}

static bool prepare(struct batch_sender *sender, struct error *why)
{
    if (clock_now_ns() < sender->prepared_until_ns)
        return true;
    fork_guard_enter();
    bool is_ready = schema_prepare(sender->options.client, &sender->choices, &sender->schema, why);
    fork_guard_leave();
    if (!is_ready)
        return false;
    sender->schema.has_many_writers = true;
    sender->prepared_until_ns = clock_now_ns() + backoff_jitter_ns(PREPARE_PERIOD_NS, 0.25);
    /* Agents with different choices must not undo each other every hour. */
    sender->choices.defers = true;
    /* After an outage, the backlog makes past hours stale. */
    sender->renewal_due_ns = 0;
    return true;
}

static bool write_totals(struct batch_sender *sender, struct error *why)
{
    struct totals_writer writer = {sender->options.client, &sender->schema,
                                   sender->options.thresholds, sender->say,
                                   .host = basename(sender->cursor.folder)};
    if (clock_now_ns() < sender->totals_due_ns)
        return true;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    fork_guard_enter();
    enum clickhouse_status status =
        job_totals_write(&writer, &sender->stale_jobs, !sender->knows_stale_jobs, why);
    fork_guard_leave();
    sender->knows_stale_jobs |= status == CLICKHOUSE_DONE;
    int64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns - TOTALS_FREE_CPU_NS;
    sender->totals_due_ns = clock_now_ns() + (int64_t)((double)used_ns / TOTALS_CPU_SHARE);
    if (status != CLICKHOUSE_DONE)
        sender->prepared_until_ns = 0;
    return status == CLICKHOUSE_DONE;
}

/* A failure holds no data up, so it does not count as an outage. */
static void renew_coarse_rollups(struct batch_sender *sender)
{
    if (clock_now_ns() < sender->renewal_due_ns)
        return;
    struct error why;
    fork_guard_enter();
    enum clickhouse_status status = coarse_rollups_renew_due(
        sender->options.client, &sender->schema, basename(sender->cursor.folder),
        clock_now_ns() + RENEWAL_NS, &why);
    fork_guard_leave();
    if (status != CLICKHOUSE_DONE && !sender->cannot_renew)
        sender->say("the coarse rollups were not renewed, so long ranges are slow for now: %s",
                    why.text);
    sender->cannot_renew = status != CLICKHOUSE_DONE;
    sender->renewal_due_ns = clock_now_ns() + backoff_jitter_ns(RENEWAL_PERIOD_NS, 0.25);
}

bool batch_sender_send_new(struct batch_sender *sender, struct error *why)
{
    cursor_refresh(&sender->cursor);
    if (!prepare(sender, why) || !send_batch(sender, why))
        return false;
    sender->must_retry_singly = false;
    if (!send_due_files(sender, why) ||
        (sender->must_retry_singly && !send_due_files(sender, why)) || !write_totals(sender, why))
        return false;
    renew_coarse_rollups(sender);
    return true;
}

void batch_sender_retry_postponed(struct batch_sender *sender)
{
    EACH_UPLOAD (upload, &sender->cursor)
        upload->retry_ns = 0;
    sender->totals_due_ns = 0;
}

size_t batch_sender_count_unsent(const struct batch_sender *sender)
{
    size_t count = 0;
    EACH_UPLOAD (upload, &sender->cursor)
        count += !upload->sent.is_whole;
    return count;
}
