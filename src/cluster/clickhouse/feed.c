#include "cluster/clickhouse/feed.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "cluster/clickhouse/rows.h"

struct feed {
    char *path;
    const json_t *thresholds;
    struct reader *reader;
    struct row_context context; /* it has its origin from the first sample on */
    struct point_rows points;
    struct stack_rows *stacks; /* NULL until the recording is known to have any */
    /* Of a job's recording. While it grows, only the totals are kept, and the signals come from
     * reading it anew now and then: a whole scan for each of a node's jobs is too large. */
    struct job_scan scan;
    bool was_growing;
    struct job_file *last_read;
    bool has_news; /* since the rows of its job and host */
};

struct feed *feed_open(const char *path, struct feed_position from, const json_t *thresholds,
                       struct error *why)
{
    struct reader *reader = reader_open(path, why);
    if (!reader)
        return NULL;
    struct feed *feed = alloc_zeroed(1, sizeof *feed);
    *feed = (struct feed){.path = alloc_string(path),
                          .thresholds = thresholds,
                          .reader = reader,
                          .context = {.snapshot = reader_snapshot(reader), .sent_before = from},
                          .points.points = points_new(reader_snapshot(reader))};
    return feed;
}

/* False if the batch was full first. */
static bool read_samples(struct feed *feed)
{
    struct row_context *context = &feed->context;
    while (!batch_is_full(context->batch)) {
        if (!reader_next(feed->reader))
            return true;
        if (!context->origin.host)
            origin_of(&context->origin, context->snapshot);
        point_rows_add(&feed->points, context);
        if (*context->origin.job && feed->was_growing)
            totals_add(&feed->scan.totals, context->snapshot);
        else if (*context->origin.job)
            job_scan_add(&feed->scan, context->snapshot);
        feed->has_news = true;
    }
    return false;
}

static enum feed_status read_stacks(struct feed *feed, struct error *why)
{
    if (!json_object_get(feed->context.snapshot->meta, "profile"))
        return FEED_AT_END;
    if (!feed->stacks && !(feed->stacks = stack_rows_open(feed->path, &feed->context, why)))
        return FEED_FAILED;
    bool is_at_end = stack_rows_read(feed->stacks);
    if (!stack_rows_read_error(feed->stacks))
        return is_at_end ? FEED_AT_END : FEED_BATCH_FULL;
    error_set(why, "cannot read %s: %s", feed->path, strerror(stack_rows_read_error(feed->stacks)));
    return FEED_FAILED;
}

/* Each time it has grown by a quarter, which adds up to five readings of the file. */
static void read_signals(struct feed *feed, struct job_file *file, bool is_final)
{
    struct error gone;
    double read = feed->last_read ? job_file_figures(feed->last_read)->samples : 0;
    struct job_file *whole = is_final || job_file_figures(file)->samples >= 1.25 * read
                                 ? job_file_read(feed->path, &gone)
                                 : NULL;
    if (whole) {
        job_file_free(feed->last_read);
        feed->last_read = whole;
    }
    if (feed->last_read)
        memcpy(file->signals, feed->last_read->signals, sizeof file->signals);
}

/* An agent's file of a job knows less of the host than the node's file does. */
static void describe(struct feed *feed, bool is_final)
{
    const struct row_context *context = &feed->context;
    if (*context->origin.job) {
        struct job_file *file = job_file_of_reader(&feed->scan, feed->reader, NULL);
        if (feed->was_growing)
            read_signals(feed, file, is_final);
        rows_put_job(context->batch, file, feed->thresholds);
        job_file_free(file);
    }
    if (!*context->origin.job || *context->origin.run)
        rows_put_host(context);
    feed->has_news = false;
}

enum feed_status feed_read(struct feed *feed, struct batch *batch, const struct schema *schema,
                           bool is_final, struct error *why)
{
    struct row_context *context = &feed->context;
    context->batch = batch;
    feed->was_growing |= !is_final;
    for (enum retention retention = 0; retention < RETENTIONS; retention++)
        context->kept_from_s[retention] = schema_kept_from_s(schema, retention);
    bool is_at_end = read_samples(feed), is_readable = reader_check(feed->reader, feed->path, why);
    reader_release_buffer(feed->reader);
    point_rows_flush(&feed->points, context, is_at_end && is_readable && is_final);
    if (!is_readable || !is_at_end)
        return is_readable ? FEED_BATCH_FULL : FEED_FAILED;
    if (!context->origin.host)
        return FEED_AT_END;
    enum feed_status status = read_stacks(feed, why);
    if (status == FEED_AT_END && (feed->has_news || is_final))
        describe(feed, is_final);
    return status;
}

struct feed_position feed_position(const struct feed *feed)
{
    struct feed_position from = feed->context.sent_before;
    return (struct feed_position){
        max64(from.second, points_second(feed->points.points)),
        max64(from.stacks_offset, feed->stacks ? stack_rows_offset(feed->stacks) : 0)};
}

struct feed_counts feed_counts(const struct feed *feed)
{
    return feed->context.counts;
}

void feed_note_job(const struct feed *feed, string_list *jobs)
{
    const char *job = feed->context.origin.whole_job;
    if (job && *job && !string_list_has(jobs, job))
        *ARRAY_ADD(*jobs) = alloc_string(job);
}

const struct reader *feed_reader(const struct feed *feed)
{
    return feed->reader;
}

bool feed_explain_left_out(const struct feed *feed, const struct schema *schema, struct error *why)
{
    struct feed_counts counts = feed->context.counts;
    if (counts.timeless)
        error_set(why, "%s: %" PRIu64 " points were not sent: their time is not from 1970 to 2105",
                  feed->path, counts.timeless + counts.expired);
    else if (counts.expired)
        error_set(why,
                  "%s: %" PRIu64 " points were not sent: they are older than the %d days for which "
                  "the database keeps samples; see --retention",
                  feed->path, counts.expired, schema->retention_days[RETENTION_OF_SAMPLES]);
    return counts.timeless || counts.expired;
}

void feed_close(struct feed *feed)
{
    if (!feed)
        return;
    stack_rows_close(feed->stacks);
    point_rows_free(&feed->points);
    job_scan_free(&feed->scan);
    job_file_free(feed->last_read);
    origin_free(&feed->context.origin);
    reader_close(feed->reader);
    free(feed->path);
    free(feed);
}
