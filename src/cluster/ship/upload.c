#include "cluster/ship/upload.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/number.h"
#include "cluster/clickhouse/coarse_rollups.h"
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

/* Requests whose first attempt runs on a thread, so that the server works while we do. */
struct task {
    enum clickhouse_status (*attempt)(struct task *);
    const struct uploader *uploader;
    struct batch *batch;
    bool is_of_all;
    pthread_t thread;
    bool has_thread;
    enum clickhouse_status status;
    struct error why;
};

static void *run_attempt(void *state)
{
    struct task *task = state;
    task->status = task->attempt(task);
    return NULL;
}

static void start_task(struct task *task)
{
    task->has_thread = pthread_create(&task->thread, NULL, run_attempt, task) == 0;
    if (!task->has_thread)
        run_attempt(task);
}

static enum clickhouse_status finish_task(struct task *task)
{
    if (task->has_thread)
        pthread_join(task->thread, NULL);
    for (int attempt = 1; pause_to_retry(task->uploader, task->status, attempt, &task->why);
         attempt++)
        run_attempt(task);
    return task->status;
}

/* A file whose rows have all been read. Nothing is said of it until the server has them. */
struct read_file {
    size_t position; /* among the paths */
    enum upload_status status;
    uint64_t points;
    string_list remarks;
};

/* A batch, and the files that end in it. */
struct load {
    struct batch batch;
    ARRAY(struct read_file) waiting; /* in order */
    size_t last;                     /* the file whose rows were added last */
};

struct upload {
    struct uploader *uploader;
    const char *const *paths;
    struct load filling, sending;
    struct task task;   /* sends the second; its `attempt` is NULL if there is none */
    size_t finished;    /* so many of the paths have been reported */
    size_t alone_until; /* the files before this one get batches of their own */
    struct intern jobs;
};

static void clear_load(struct load *load)
{
    batch_clear(&load->batch);
    EACH (file, load->waiting)
        string_list_free(&file->remarks);
    load->waiting.count = 0;
}

static void report_sent(struct upload *upload)
{
    EACH (file, upload->sending.waiting) {
        EACH (remark, file->remarks)
            upload->uploader->say("%s", *remark);
        upload->uploader->finished(file->position, file->status, file->points);
        upload->finished = file->position + 1;
    }
}

/* After a failure, all that was read since is dropped too. If the server refuses the rows of
 * several files, they are to be sent again one by one, to find those that it does not take. */
static enum clickhouse_status finish_sending(struct upload *upload)
{
    const struct uploader *uploader = upload->uploader;
    enum clickhouse_status status =
        upload->task.attempt ? finish_task(&upload->task) : CLICKHOUSE_DONE;
    size_t last = upload->sending.last;
    upload->task.attempt = NULL;
    upload->filling.batch.largest_body_bytes = upload->sending.batch.largest_body_bytes;
    if (status == CLICKHOUSE_DONE) {
        report_sent(upload);
    } else if (status != CLICKHOUSE_REFUSED) {
        uploader->say("%s", upload->task.why.text);
    } else if (upload->finished < last) {
        upload->alone_until = last + 1;
    } else {
        uploader->say("%s: %s", upload->paths[last], upload->task.why.text);
        uploader->finished(upload->finished++, UPLOAD_FAILED, 0);
    }
    clear_load(&upload->sending);
    if (status != CLICKHOUSE_DONE)
        clear_load(&upload->filling);
    return status;
}

static enum clickhouse_status attempt_batch(struct task *task)
{
    return batch_send(task->batch, task->uploader->client, &task->uploader->schema, &task->why);
}

/* Returns how the batch before this one fared, or with `waits` how both did. */
static enum clickhouse_status send_batch(struct upload *upload, size_t last, bool waits)
{
    enum clickhouse_status status = finish_sending(upload);
    if (status != CLICKHOUSE_DONE)
        return status;
    struct load empty = upload->sending;
    upload->sending = upload->filling;
    upload->sending.last = last;
    upload->filling = empty;
    upload->task = (struct task){attempt_batch, upload->uploader, .batch = &upload->sending.batch};
    start_task(&upload->task);
    return waits ? finish_sending(upload) : status;
}

static void note_job(struct upload *upload, const struct row_source *source)
{
    const char *job = source->context.origin.whole_job;
    if (job && *job && intern_add(&upload->jobs, job, strlen(job)) == upload->uploader->jobs.count)
        *ARRAY_ADD(upload->uploader->jobs) = alloc_string(job);
}

static void describe_whole(struct read_file *file, const struct row_source *source,
                           const struct schema *schema)
{
    struct error why;
    string_list losses = reader_losses(source->reader);
    EACH (loss, losses)
        *ARRAY_ADD(file->remarks) = alloc_format("%s: %s", source->context.path, *loss);
    string_list_free(&losses);
    bool is_partial = row_source_explain_left_out(source, schema, &why);
    if (is_partial)
        *ARRAY_ADD(file->remarks) = alloc_string(why.text);
    file->status = is_partial ? UPLOAD_PARTIAL : UPLOAD_WHOLE;
    file->points = source->context.counts.points;
}

/* Sends each batch that the file fills, and its last one if asked to. */
static enum clickhouse_status add_file(struct upload *upload, size_t position, bool ends_batch)
{
    const struct uploader *uploader = upload->uploader;
    struct error why;
    struct row_source *source =
        row_source_open(upload->paths[position], ROW_POSITION_START, uploader->thresholds, &why);
    enum clickhouse_status sent = CLICKHOUSE_DONE;
    for (enum rows_status read = ROWS_BATCH_FULL;
         read == ROWS_BATCH_FULL && sent == CLICKHOUSE_DONE;) {
        read = source
                   ? row_source_read(source, &upload->filling.batch, &uploader->schema, true, &why)
                   : ROWS_FAILED;
        if (read != ROWS_BATCH_FULL) {
            struct read_file *file = ARRAY_ADD(upload->filling.waiting);
            *file = (struct read_file){.position = position, .status = UPLOAD_FAILED};
            if (read == ROWS_FAILED)
                *ARRAY_ADD(file->remarks) = alloc_string(why.text);
            else
                describe_whole(file, source, &uploader->schema);
        }
        if (source) {
            note_job(upload, source);
            uploader->progress(position, reader_progress(source->reader),
                               source->context.counts.points);
        }
        if (ends_batch || read == ROWS_BATCH_FULL || batch_is_full(&upload->filling.batch))
            sent = send_batch(upload, position, ends_batch && read != ROWS_BATCH_FULL);
    }
    row_source_close(source);
    return sent;
}

size_t upload_recordings(struct uploader *uploader, const char *const *paths, size_t count)
{
    struct upload upload = {uploader, paths, .filling.batch.limit_bytes = BATCH_BYTES,
                            .sending.batch.limit_bytes = BATCH_BYTES};
    for (size_t next = 0; next < count;) {
        bool ends_batch = next < upload.alone_until || next + 1 == count;
        enum clickhouse_status status = add_file(&upload, next, ends_batch);
        if (status != CLICKHOUSE_DONE && status != CLICKHOUSE_REFUSED)
            break;
        next = status == CLICKHOUSE_DONE ? next + 1 : upload.finished;
    }
    free(upload.filling.waiting.items);
    free(upload.sending.waiting.items);
    intern_free(&upload.jobs);
    return upload.finished;
}

static bool write_totals(struct uploader *uploader, bool of_all)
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

static enum clickhouse_status attempt_renewal(struct task *task)
{
    return coarse_rollups_renew(task->uploader->client, &task->uploader->schema, task->is_of_all,
                                &task->why);
}

bool upload_finish(struct uploader *uploader, bool of_all)
{
    struct task renewal = {attempt_renewal, uploader, .is_of_all = of_all};
    start_task(&renewal);
    bool has_totals = write_totals(uploader, of_all);
    if (finish_task(&renewal) == CLICKHOUSE_DONE)
        return has_totals;
    uploader->say("the coarse rollups were not renewed, so long ranges are slow until an agent or "
                  "`push --setup` does that: %s",
                  renewal.why.text);
    return false;
}
