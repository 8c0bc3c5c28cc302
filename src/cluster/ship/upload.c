#include "cluster/ship/upload.h"

#include "base/clock.h"
#include "base/number.h"
#include "cluster/clickhouse/job_totals.h"
#include "cluster/clickhouse/row_source.h"
#include "cluster/ship/backoff.h"

#define BATCH_BYTES ((size_t)(2 * MIB))
#define ATTEMPTS 6
#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LONGEST_RETRY_NS (4 * NS_PER_SECOND)

/* False if another attempt is of no use. */
static bool pause_to_retry(const struct uploader *uploader, enum clickhouse_status status,
                           int attempt, const struct error *why)
{
    if (status != CLICKHOUSE_UNAVAILABLE || attempt == ATTEMPTS)
        return false;
    if (attempt == 1)
        uploader->say("%s; trying again", why->text);
    clock_sleep_ns(backoff_ns(attempt, FIRST_RETRY_NS, LONGEST_RETRY_NS));
    return true;
}

static enum upload_status send_batch(const struct uploader *uploader, struct batch *batch,
                                     const char *path)
{
    struct error why;
    enum clickhouse_status status;
    int attempt = 1;
    do
        status = batch_send(batch, uploader->client, &uploader->schema, &why);
    while (pause_to_retry(uploader, status, attempt++, &why));
    if (status == CLICKHOUSE_DONE)
        return UPLOAD_WHOLE;
    if (status == CLICKHOUSE_REFUSED)
        uploader->say("%s: %s", path, why.text);
    else
        uploader->say("%s", why.text);
    return status == CLICKHOUSE_REFUSED ? UPLOAD_FAILED : UPLOAD_NO_SERVER;
}

static enum upload_status send_all(const struct uploader *uploader, struct row_source *source,
                                   const char *path)
{
    struct batch batch = {.limit_bytes = BATCH_BYTES};
    struct error why;
    enum rows_status read = ROWS_BATCH_FULL;
    enum upload_status sent = UPLOAD_WHOLE;
    while (read == ROWS_BATCH_FULL && sent == UPLOAD_WHOLE) {
        read = row_source_read(source, &batch, &uploader->schema, true, &why);
        if ((sent = send_batch(uploader, &batch, path)) == UPLOAD_WHOLE)
            uploader->progress(reader_progress(source->reader), source->context.counts.points);
    }
    batch_clear(&batch);
    if (read == ROWS_FAILED)
        uploader->say("%s", why.text);
    return read == ROWS_FAILED && sent == UPLOAD_WHOLE ? UPLOAD_FAILED : sent;
}

enum upload_status upload_recording(struct uploader *uploader, const char *path, uint64_t *points)
{
    struct error why;
    struct row_source *source =
        row_source_open(path, ROW_POSITION_START, uploader->thresholds, &why);
    if (!source) {
        uploader->say("%s", why.text);
        return UPLOAD_FAILED;
    }
    enum upload_status status = send_all(uploader, source, path);
    if (status == UPLOAD_WHOLE) {
        string_list losses = reader_losses(source->reader);
        EACH (loss, losses)
            uploader->say("%s: %s", path, *loss);
        string_list_free(&losses);
        if (row_source_explain_left_out(source, &uploader->schema, &why)) {
            uploader->say("%s", why.text);
            status = UPLOAD_PARTIAL;
        }
    }
    *points = source->context.counts.points;
    row_source_note_job(source, &uploader->jobs);
    row_source_close(source);
    return status;
}

bool upload_totals(struct uploader *uploader, bool of_all)
{
    struct totals_writer writer = {uploader->client, &uploader->schema, uploader->thresholds,
                                   .say = uploader->say};
    struct error why;
    enum clickhouse_status status;
    int attempt = 1;
    do
        status = job_totals_write(&writer, &uploader->jobs, of_all, &why);
    while (pause_to_retry(uploader, status, attempt++, &why));
    if (status != CLICKHOUSE_DONE)
        uploader->say("the jobs' totals were not written, but `push --setup` can do that later: %s",
                      why.text);
    string_list_free(&uploader->jobs);
    return status == CLICKHOUSE_DONE && !writer.left_out;
}
