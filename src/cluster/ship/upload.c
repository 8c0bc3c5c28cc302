#include "cluster/ship/upload.h"

#include "base/clock.h"
#include "base/number.h"
#include "cluster/clickhouse/backoff.h"
#include "cluster/clickhouse/feed.h"

#define BATCH_BYTES ((size_t)(2 * MIB))
#define ATTEMPTS 6
#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LONGEST_RETRY_NS (4 * NS_PER_SECOND)

static enum upload_status send_batch(const struct uploader *uploader, struct batch *batch,
                                     const char *path)
{
    for (int attempt = 1;; attempt++) {
        struct error why;
        enum clickhouse_status status =
            batch_send(batch, uploader->client, &uploader->schema, &why);
        if (status == CLICKHOUSE_DONE)
            return UPLOAD_WHOLE;
        if (status == CLICKHOUSE_REFUSED) {
            uploader->say("%s: %s", path, why.text);
            return UPLOAD_FAILED;
        }
        if (attempt == ATTEMPTS || status == CLICKHOUSE_NO_SCHEMA) {
            uploader->say("%s", why.text);
            return UPLOAD_NO_SERVER;
        }
        if (attempt == 1)
            uploader->say("%s; trying again", why.text);
        clock_sleep_ns(backoff_ns(attempt, FIRST_RETRY_NS, LONGEST_RETRY_NS));
    }
}

static enum upload_status send_all(const struct uploader *uploader, struct feed *feed,
                                   const char *path)
{
    struct batch batch = {.limit_bytes = BATCH_BYTES};
    struct error why;
    enum feed_status read = FEED_BATCH_FULL;
    enum upload_status sent = UPLOAD_WHOLE;
    while (read == FEED_BATCH_FULL && sent == UPLOAD_WHOLE) {
        read = feed_read(feed, &batch, &uploader->schema, true, &why);
        if ((sent = send_batch(uploader, &batch, path)) == UPLOAD_WHOLE)
            uploader->progress(reader_progress(feed_reader(feed)), feed_counts(feed).points);
    }
    batch_clear(&batch);
    if (read == FEED_FAILED)
        uploader->say("%s", why.text);
    return read == FEED_FAILED && sent == UPLOAD_WHOLE ? UPLOAD_FAILED : sent;
}

enum upload_status upload_recording(const struct uploader *uploader, const char *path,
                                    uint64_t *points)
{
    struct error why;
    struct feed *feed = feed_open(path, FEED_START, uploader->thresholds, &why);
    if (!feed) {
        uploader->say("%s", why.text);
        return UPLOAD_FAILED;
    }
    enum upload_status status = send_all(uploader, feed, path);
    if (status == UPLOAD_WHOLE) {
        json_t *losses = reader_losses(feed_reader(feed)), *loss;
        size_t index;
        json_array_foreach (losses, index, loss)
            uploader->say("%s: %s", path, json_string_value(loss));
        json_decref(losses);
        if (feed_explain_left_out(feed, &uploader->schema, &why)) {
            uploader->say("%s", why.text);
            status = UPLOAD_PARTIAL;
        }
    }
    *points = feed_counts(feed).points;
    feed_close(feed);
    return status;
}
