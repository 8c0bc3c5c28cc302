#include "cluster/clickhouse/job_totals.h"

#include <string.h>

#include "cluster/clickhouse/job_list_columns.h"
#include "cluster/clickhouse/schema3_jobs.h"
#include "cluster/clickhouse/sql.h"
#include "cluster/clickhouse/stored_file.h"
#include "render/job_json.h"

/* So many ids fit into a query, and so many large files are held at a time unless one job has more.
 * Each query reads whole granules of wide rows, so small files are fetched in greater numbers. */
#define JOBS_AT_ONCE 1000
#define FILES_AT_ONCE 128
#define SAMPLES_OF_A_LARGE_FILE 512
#define LEAST_SHARE_OF_A_FILE 0.1
#define MOST_FILES_OF_A_JOB 10000
#define BATCH_BYTES ((size_t)(400 * KIB))

/* A job's version is the sum of its rows' versions, so it rises with any of them. Columns: job, its
 * version, how many files it has, and the first host on which it runs. */
static void put_versions(struct buffer *sql, const char *condition)
{
    buffer_printf(sql,
                  "SELECT job, sum(host_version) AS newest, sum(host_files) AS files, "
                  "CAST(minIf(host, host_until > now()) AS String) AS writer FROM (\n"
                  "SELECT job, host, sum(file_version) AS host_version, count() AS host_files, "
                  "argMax(file_until, (file_last, file_version)) AS host_until FROM (\n"
                  "SELECT job, host, max(version) AS file_version, max(last) AS file_last, "
                  "argMax(running_until, version) AS file_until FROM job_files WHERE %s "
                  "GROUP BY job, host, source\n) GROUP BY job, host\n) GROUP BY job",
                  condition);
}

static enum clickhouse_status ask_versions(const struct totals_writer *writer,
                                           const char *condition, bool only_stale,
                                           struct buffer *reply, struct error *why)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT job, files, newest, writer FROM (\n");
    put_versions(&sql, condition);
    buffer_printf(&sql, "\n)");
    if (only_stale)
        buffer_printf(&sql,
                      " WHERE (job, newest) GLOBAL NOT IN (SELECT job, version FROM job_totals "
                      "WHERE %s)",
                      condition);
    return sql_fetch(writer->client, sql.bytes, reply, why);
}

/* The columns repeat members of what the API answers, for Grafana and for sorting. */
static void put_row(struct batch *batch, job_file_list files, uint64_t version, json_t *listing,
                    json_t *details)
{
    struct buffer *row = batch_row(batch, TABLE_JOB_TOTALS);
    reason_list bounds = reasons_list(listing, REASONS_LOWER_BOUNDS);
    field_put_string(row, files.items[0]->identity.id);
    wire_put_fixed(row, version, sizeof version);
    field_put_string(row, json_string_at(listing, "user"));
    field_put_string(row, json_string_at(listing, "name"));
    field_put_strings(row, json_object_get(listing, "hosts"), NULL);
    field_put_time(row, json_number_at(listing, "start"));
    field_put_time(row, json_number_at(listing, "last"));
    wire_put_real(row, json_number_at(listing, "exit_code"));
    wire_put_unsigned(row, bounds.count);
    EACH (bound, bounds)
        field_put_string(row, bound->name);
    field_put_strings(row, json_object_get(listing, "findings"), "id");
    field_put_json(row, listing, "");
    field_put_json(row, details, "");
    field_put_string(row, json_string_at(listing, "account"));
    job_list_columns_put(row, listing, files);
    for (enum figure_id figure = 0; figure < FIGURES; figure++)
        if (figure_table[figure].flags & IN_LIST)
            wire_put_real(row, json_number_at(listing, figure_table[figure].key));
    free(bounds.items);
}

/* The rows of one job, as they are read. */
struct stored_job {
    job_file_list files;
    uint64_t version;
};

/* It leaves the job empty. */
static void judge(struct stored_job *job, const struct totals_writer *writer, struct batch *batch)
{
    if (job->files.count) {
        schema3_match_gpus(job->files);
        json_t *details = json_object();
        json_t *listing = job_json_listing(job->files, writer->thresholds, details);
        put_row(batch, job->files, job->version, listing, details);
        json_decref(details);
        json_decref(listing);
    }
    job_files_free(&job->files);
    job->version = 0;
}

/* It empties the list. */
static enum clickhouse_status write_some(const struct totals_writer *writer, string_list *ids,
                                         struct batch *batch, struct error *why)
{
    struct buffer sql = {0}, reply = {0};
    buffer_printf(&sql, "SELECT version, " STORED_FILE_COLUMNS " FROM job_files FINAL WHERE ");
    sql_put_among(&sql, "job", ids);
    buffer_printf(&sql, " ORDER BY job");
    enum clickhouse_status status = sql_fetch(writer->client, sql.bytes, &reply, why);
    struct stored_job job = {0};
    struct wire_input in = {.rest = buffer_text(&reply)};
    while (status == CLICKHOUSE_DONE && in.rest.length) {
        uint64_t version = wire_get_fixed(&in, sizeof version);
        const struct job_file *file = stored_file_get(&in);
        if (job.files.count && strcmp(job.files.items[0]->identity.id, file->identity.id) != 0)
            judge(&job, writer, batch);
        *ARRAY_ADD(job.files) = file;
        job.version += version;
        status = sql_check_reply(writer->client, &in, why) ? status : CLICKHOUSE_UNAVAILABLE;
    }
    judge(&job, writer, batch);
    free(job.files.items);
    buffer_free(&reply);
    string_list_free(ids);
    return status == CLICKHOUSE_DONE && batch_is_full(batch)
               ? batch_send(batch, writer->client, writer->schema, why)
               : status;
}

/* A job that is too large must not hold up the others. It frees the id. */
static enum clickhouse_status write_large(struct totals_writer *writer, char *id, uint64_t files,
                                          struct batch *batch, struct error *why)
{
    string_list ids = {0};
    enum clickhouse_status status = CLICKHOUSE_REFUSED;
    error_set(why, "it has more than %d recordings", MOST_FILES_OF_A_JOB);
    if (files <= MOST_FILES_OF_A_JOB) {
        *ARRAY_ADD(ids) = alloc_string(id);
        status = write_some(writer, &ids, batch, why);
    }
    if (status == CLICKHOUSE_REFUSED) {
        writer->say("the totals of job %s are not written: %s", text_make_printable(id), why->text);
        writer->left_out++;
    }
    free(id);
    return status == CLICKHOUSE_REFUSED ? CLICKHOUSE_DONE : status;
}

/* As how many large files a job's rows count. A row's version rises by four with each sample. */
static double weigh(uint64_t files, uint64_t version)
{
    return fmin((double)files, LEAST_SHARE_OF_A_FILE * (double)files +
                                   (double)version / 4 / SAMPLES_OF_A_LARGE_FILE);
}

/* Adds to `left` those that are another agent's to write. */
static enum clickhouse_status write_chosen(struct totals_writer *writer, string_list ids,
                                           string_list *left, struct error *why)
{
    struct buffer condition = {0}, reply = {0};
    struct batch batch = {.limit_bytes = BATCH_BYTES};
    string_list ours = {0};
    sql_put_among(&condition, "job", &ids);
    /* `push` writes them even if their rows are the same, since its thresholds may be new. */
    enum clickhouse_status status =
        ask_versions(writer, condition.bytes, writer->host, &reply, why);
    struct wire_input in = {.rest = buffer_text(&reply)};
    for (double files = 0; status == CLICKHOUSE_DONE && in.rest.length && !in.failed;) {
        char *id = field_get_string(&in);
        uint64_t more = wire_get_fixed(&in, sizeof more);
        uint64_t version = wire_get_fixed(&in, sizeof version);
        struct text first_host = field_get_text(&in);
        bool is_ours = !writer->host || !first_host.length || text_equals(first_host, writer->host);
        if (!is_ours) {
            *ARRAY_ADD(*left) = id;
        } else if (more > FILES_AT_ONCE) {
            status = write_large(writer, id, more, &batch, why);
        } else {
            *ARRAY_ADD(ours) = id;
            files += weigh(more, version);
        }
        if (status == CLICKHOUSE_DONE && ours.count &&
            (files >= FILES_AT_ONCE || !in.rest.length)) {
            status = write_some(writer, &ours, &batch, why);
            files = 0;
        }
    }
    if (status == CLICKHOUSE_DONE)
        status = sql_check_reply(writer->client, &in, why)
                     ? batch_send(&batch, writer->client, writer->schema, why)
                     : CLICKHOUSE_UNAVAILABLE;
    batch_clear(&batch);
    string_list_free(&ours);
    buffer_free(&condition);
    buffer_free(&reply);
    return status;
}

/* Of one host, or of all for NULL. */
static enum clickhouse_status find_stale(const struct totals_writer *writer, const char *host,
                                         string_list *jobs, struct error *why)
{
    struct buffer on_host = {0}, reply = {0};
    buffer_printf(&on_host, host ? "host = " : "1");
    if (host)
        sql_quote(&on_host, host);
    char *condition =
        host ? alloc_format("job GLOBAL IN (SELECT job FROM job_files WHERE %s)", on_host.bytes)
             : alloc_string("1");
    enum clickhouse_status status =
        schema3_migrate_jobs(writer->client, writer->schema, on_host.bytes, why);
    if (status == CLICKHOUSE_DONE)
        status = ask_versions(writer, condition, true, &reply, why);
    struct wire_input in = {.rest = buffer_text(&reply)};
    while (status == CLICKHOUSE_DONE && in.rest.length && !in.failed) {
        *ARRAY_ADD(*jobs) = field_get_string(&in);
        wire_get_bytes(&in, 2 * sizeof(uint64_t));
        field_get_text(&in);
    }
    free(condition);
    buffer_free(&on_host);
    buffer_free(&reply);
    return status != CLICKHOUSE_DONE || sql_check_reply(writer->client, &in, why)
               ? status
               : CLICKHOUSE_UNAVAILABLE;
}

enum clickhouse_status job_totals_write(struct totals_writer *writer, string_list *jobs,
                                        bool catches_up, struct error *why)
{
    string_list left = {0};
    bool migrates = writer->schema->has_old_jobs;
    enum clickhouse_status status =
        migrates || catches_up ? find_stale(writer, migrates ? NULL : writer->host, jobs, why)
                               : CLICKHOUSE_DONE;
    for (size_t first = 0; status == CLICKHOUSE_DONE && first < jobs->count;
         first += JOBS_AT_ONCE) {
        size_t count = (size_t)min64((int64_t)(jobs->count - first), JOBS_AT_ONCE);
        status = write_chosen(writer, (string_list){jobs->items + first, count, count}, &left, why);
    }
    string_list_free(status == CLICKHOUSE_DONE ? jobs : &left);
    if (status != CLICKHOUSE_DONE)
        return status;
    *jobs = left;
    return migrates ? schema_note_jobs_migrated(writer->client, writer->schema, why) : status;
}
