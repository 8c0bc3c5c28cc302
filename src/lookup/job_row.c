#include "lookup/job_row.h"

#include <string.h>

#include "base/parallel.h"
#include "render/job_json.h"

/* As the server rounds its numbers. */
#define API_DIGITS 13

static char *copy_or_empty(const char *string)
{
    return alloc_string(string ? string : "");
}

static const char *first_finding(const json_t *findings)
{
    size_t index;
    const json_t *finding;
    json_array_foreach (findings, index, finding) {
        const char *severity = json_string_at(finding, "severity");
        if (severity && strcmp(severity, "problem") == 0)
            return json_string_at(finding, "id");
    }
    return json_string_at(json_array_get(findings, 0), "id");
}

void job_row_read(struct job_row *row, const json_t *listing)
{
    *row = (struct job_row){
        .lacks_nodes = reasons_get(listing, REASONS_LOWER_BOUNDS, "cpu_seconds").code ==
                       REASON_NODES_NOT_RECORDED,
        .finding = copy_or_empty(first_finding(json_object_get(listing, "findings"))),
        .waste_is_upper_bound = json_is_true(json_object_get(listing, "waste_is_upper_bound")),
        .stops_early = json_is_true(json_object_get(listing, "stops_early"))};
#define X(key) row->key = copy_or_empty(json_string_at(listing, #key));
    JOB_ROW_TEXTS(X)
#undef X
#define X(key) row->key = json_number_at(listing, #key);
    JOB_ROW_FIGURES(X)
#undef X
}

char *job_row_listing_text(const json_t *listing)
{
    return json_dumps(listing, JSON_COMPACT | JSON_REAL_PRECISION(API_DIGITS));
}

void job_row_of_listing(struct job_row *row, const json_t *listing)
{
    job_row_read(row, listing);
    row->listing = job_row_listing_text(listing);
}

void job_row_of_files(struct job_row *row, job_file_list files, const json_t *thresholds)
{
    json_t *listing = job_json_listing(files, thresholds, NULL);
    job_json_set_present_state(listing);
    job_row_of_listing(row, listing);
    json_decref(listing);
}

static int compare_ids(const void *left, const void *right)
{
    return strcmp((*(const struct job_file *const *)left)->identity.id,
                  (*(const struct job_file *const *)right)->identity.id);
}

struct unlisted_job {
    job_file_list files;
    struct job_row row;
};

static void list_job(void *thresholds, void *item)
{
    struct unlisted_job *job = item;
    job_row_of_files(&job->row, job->files, thresholds);
}

void job_rows_add_files(job_row_list *rows, job_file_list files, const json_t *thresholds)
{
    ARRAY(struct unlisted_job) jobs = {0};
    ARRAY_SORT(files, compare_ids);
    EACH (file, files) {
        if (file == files.items || compare_ids(file - 1, file) != 0)
            ARRAY_ADD(jobs)->files.items = file;
        jobs.items[jobs.count - 1].files.count++;
    }
    parallel_for_each(jobs.items, jobs.count, sizeof *jobs.items, true, list_job,
                      (void *)thresholds);
    EACH (job, jobs)
        *ARRAY_ADD(*rows) = job->row;
    free(jobs.items);
}

#define JOB_ROW_FLAGS(X) X(waste_is_upper_bound) X(stops_early) X(lacks_nodes)

void job_row_put(struct buffer *out, const struct job_row *row)
{
#define X(key) wire_put_string(out, row->key);
    JOB_ROW_TEXTS(X)
    X(finding)
#undef X
#define X(key) wire_put_real(out, row->key);
    JOB_ROW_FIGURES(X)
#undef X
#define X(key) wire_put_unsigned(out, row->key);
    JOB_ROW_FLAGS(X)
#undef X
}

void job_row_get(struct wire_input *in, struct job_row *row)
{
    *row = (struct job_row){0};
#define X(key) row->key = alloc_string(wire_get_string(in));
    JOB_ROW_TEXTS(X)
    X(finding)
#undef X
#define X(key) row->key = wire_get_real(in);
    JOB_ROW_FIGURES(X)
#undef X
#define X(key) row->key = wire_get_unsigned(in);
    JOB_ROW_FLAGS(X)
#undef X
}

bool job_row_is_running(const struct job_row *row)
{
    return strcmp(row->state, "running") == 0;
}

void job_row_free(struct job_row *row)
{
#define X(key) free(row->key);
    JOB_ROW_TEXTS(X)
#undef X
    free(row->finding);
    free(row->listing);
    *row = (struct job_row){0};
}

void job_rows_free(job_row_list *rows)
{
    EACH (row, *rows)
        job_row_free(row);
    free(rows->items);
    *rows = (job_row_list){0};
}
