#include "lookup/folder_store.h"

#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "lookup/found_files.h"
#include "lookup/history_format.h"
#include "lookup/job_files.h"
#include "lookup/job_states.h"
#include "recording/scanner.h"

/* The files that have one id. */
struct found_job {
    found_file_list files; /* a part of the store's */
    uint64_t key;          /* of its row and its listing in the index */
};

typedef ARRAY(const struct found_job *) found_job_list;

struct folder_store {
    struct job_store store;
    char *path;
    const json_t *thresholds;
    struct folder_index *names, *rows, *listings; /* NULL without an index */
    bool is_scanned;
    found_file_list files;
    ARRAY(struct found_job) jobs; /* by id */
};

static bool scan(struct folder_store *folder, struct error *why)
{
    if (folder->is_scanned)
        return true;
    if (!found_files_list(folder->path, folder->names, &folder->files, why))
        return false;
    EACH (found, folder->files) {
        if (found == folder->files.items || strcmp(found[-1].id, found->id) != 0)
            ARRAY_ADD(folder->jobs)->files.items = found;
        struct found_job *job = &folder->jobs.items[folder->jobs.count - 1];
        job->files.count++;
        job->key += found->key;
    }
    uint64_t thresholds_hash = history_hash_thresholds(folder->thresholds);
    EACH (job, folder->jobs)
        job->key = hash_integer(thresholds_hash, job->key);
    return folder->is_scanned = true;
}

/* NULL if there is none. */
static const struct found_job *job_with_id(const struct folder_store *folder, const char *id)
{
    size_t place = ARRAY_FIRST_WHERE(job, folder->jobs, strcmp(job->files.items->id, id) >= 0);
    return place < folder->jobs.count && strcmp(folder->jobs.items[place].files.items->id, id) == 0
               ? &folder->jobs.items[place]
               : NULL;
}

struct file_reading {
    const char *path;
    struct job_file *file;
};

static void read_file(void *packs_tasks, void *item)
{
    struct file_reading *reading = item;
    struct error gone;
    reading->file = job_file_read(reading->path, &gone);
    if (*(const bool *)packs_tasks)
        job_file_pack_if_task(reading->file);
}

/* False if a file could not be read, or only in part. */
static bool read_jobs(found_job_list jobs, bool may_pack_tasks, job_file_list *out)
{
    ARRAY(struct file_reading) all = {0};
    EACH (job, jobs)
        EACH (found, (*job)->files)
            ARRAY_ADD(all)->path = found->path;
    bool packs_tasks = may_pack_tasks && all.count > PACKED_SIGNALS_FEW_FILES, has_all = true;
    uint64_t failed_reads = scanner_failed_reads();
    parallel_for_each(all.items, all.count, sizeof *all.items, true, read_file, &packs_tasks);
    EACH (reading, all) {
        if (reading->file)
            *ARRAY_ADD(*out) = reading->file;
        has_all &= reading->file != NULL;
    }
    free(all.items);
    return has_all && scanner_failed_reads() == failed_reads;
}

/* All files of a job are chosen if one is, since not each may have all its names. */
static bool find(struct job_store *store, job_id_list ids, job_file_list *out, struct error *why)
{
    struct folder_store *folder = (struct folder_store *)store;
    if (!scan(folder, why))
        return false;
    struct job_id_set wanted = job_id_set_of(ids);
    found_job_list chosen = {0};
    EACH (job, folder->jobs)
        if (ARRAY_FIND(found, job->files,
                       job_id_set_matches(
                           &wanted, (struct job_names){found->id, found->label, found->array_id})))
            *ARRAY_ADD(chosen) = job;
    read_jobs(chosen, store->packs_tasks, out);
    job_id_set_free(&wanted);
    free(chosen.items);
    return true;
}

struct recalled_row {
    const struct found_job *job;
    struct job_row row; /* its `job` is NULL if the index lacks it */
};

struct recalling {
    const struct folder_store *folder;
    bool needs_listings;
};

static void recall_row(void *context, void *item)
{
    const struct recalling *recalling = context;
    struct recalled_row *recalled = item;
    struct buffer scratch = {0};
    struct text value;
    uint64_t key = recalled->job->key;
    if (folder_index_get(recalling->folder->rows, key, &scratch, &value))
        job_row_get(&(struct wire_input){.rest = value}, &recalled->row);
    if (recalled->row.job && recalling->needs_listings) {
        if (folder_index_get(recalling->folder->listings, key, &scratch, &value))
            recalled->row.listing = alloc_format("%.*s", (int)value.length, value.start);
        else
            job_row_free(&recalled->row);
    }
    buffer_free(&scratch);
}

/* It leaves those jobs in the list that the index lacks, or whose end the scheduler now knows. */
static void recall_rows(const struct folder_store *folder, found_job_list *jobs,
                        bool needs_listings, job_row_list *out)
{
    ARRAY(struct recalled_row) all = {0};
    EACH (job, *jobs)
        ARRAY_ADD(all)->job = *job;
    parallel_for_each(all.items, all.count, sizeof *all.items, true, recall_row,
                      &(struct recalling){folder, needs_listings});
    stateless_job_list stateless = {0};
    EACH (one, all) {
        const struct found_file *scheduled = ARRAY_FIND(found, one->job->files, found->scheduler);
        struct job_row *row = &one->row;
        if (row->job && scheduled && !*row->scheduler_state)
            *ARRAY_ADD(stateless) = (struct stateless_job){scheduled->scheduler, row->job,
                                                           row->last, &row->lacks_told_state};
    }
    job_states_probe(stateless);
    jobs->count = 0;
    EACH (one, all) {
        if (one->row.job && !one->row.lacks_told_state) {
            *ARRAY_ADD(*out) = one->row;
        } else {
            job_row_free(&one->row);
            *ARRAY_ADD(*jobs) = one->job;
        }
    }
    free(all.items);
}

static void index_row(const struct folder_store *folder, const struct job_row *row)
{
    const struct found_job *job = job_with_id(folder, row->job);
    if (!job || job_row_is_running(row))
        return;
    struct buffer value = {0};
    job_row_put(&value, row);
    folder_index_put(folder->listings, job->key, text_of(row->listing));
    folder_index_put(folder->rows, job->key, buffer_text(&value));
    buffer_free(&value);
}

static void read_rows(const struct folder_store *folder, found_job_list jobs, bool needs_listings,
                      job_row_list *out)
{
    job_file_list files = {0};
    size_t before = out->count;
    bool has_all = read_jobs(jobs, false, &files);
    job_files_ask_scheduler(files);
    job_rows_add_files(out, files, folder->thresholds);
    job_files_free(&files);
    for (size_t i = before; i < out->count; i++) {
        if (has_all)
            index_row(folder, &out->items[i]);
        if (!needs_listings) {
            free(out->items[i].listing);
            out->items[i].listing = NULL;
        }
    }
}

/* It frees the list. */
static void add_rows(const struct folder_store *folder, found_job_list jobs, bool needs_listings,
                     job_row_list *out)
{
    recall_rows(folder, &jobs, needs_listings, out);
    for (size_t first = 0, end = 0; first < jobs.count; first = end) {
        for (size_t files = 0; end < jobs.count && files < JOB_FILES_JOBS_AT_ONCE; end++)
            files += jobs.items[end]->files.count;
        read_rows(folder, (found_job_list){jobs.items + first, end - first, 0}, needs_listings,
                  out);
    }
    free(jobs.items);
    ARRAY(uint64_t) keys = {0};
    EACH (job, folder->jobs)
        *ARRAY_ADD(keys) = job->key;
    folder_index_save(folder->listings, keys.items, keys.count);
    folder_index_save(folder->rows, keys.items, keys.count);
    free(keys.items);
}

static void make(struct job_store *store, job_id_list ids, bool needs_listings, job_row_list *out)
{
    const struct folder_store *folder = (struct folder_store *)store;
    found_job_list jobs = {0};
    EACH (id, ids)
        *ARRAY_ADD(jobs) = job_with_id(folder, *id);
    ARRAY_KEEP(job, jobs, *job);
    add_rows(folder, jobs, needs_listings, out);
}

static bool may_pass(const struct found_job *job, const struct job_filter *filter)
{
    return ARRAY_FIND(found, job->files, found->last_s >= filter->since_s) &&
           (!filter->user ||
            ARRAY_FIND(found, job->files, !*found->user || strcmp(found->user, filter->user) == 0));
}

static struct job_row unmade_row(const struct found_job *job)
{
    struct job_row row = {.job = alloc_string(job->files.items->id), .is_unmade = true};
    EACH (found, job->files)
        row.version += found->version;
    return row;
}

static bool list(struct job_store *store, const struct job_filter *filter, job_row_list *out,
                 struct error *why)
{
    struct folder_store *folder = (struct folder_store *)store;
    if (!scan(folder, why))
        return false;
    found_job_list chosen = {0};
    EACH (job, folder->jobs) {
        if (!may_pass(job, filter))
            continue;
        if (filter->allows_unmade)
            *ARRAY_ADD(*out) = unmade_row(job);
        else
            *ARRAY_ADD(chosen) = job;
    }
    add_rows(folder, chosen, filter->needs_listings, out);
    return true;
}

static void close_store(struct job_store *store)
{
    struct folder_store *folder = (struct folder_store *)store;
    found_files_free(&folder->files);
    folder_index_close(folder->names);
    folder_index_close(folder->rows);
    folder_index_close(folder->listings);
    free(folder->jobs.items);
    free(folder->path);
    free(store->place);
    free(folder);
}

struct job_store *folder_store_open(const char *path, const json_t *thresholds, bool keeps_index)
{
    struct folder_store *folder = alloc_zeroed(1, sizeof *folder);
    folder->store = (struct job_store){.place = alloc_format("the folder %s", path),
                                       .find = find,
                                       .list = list,
                                       .make = make,
                                       .close = close_store};
    folder->path = alloc_string(path);
    folder->thresholds = thresholds;
    if (keeps_index) {
        folder->names = folder_index_open(path, "names");
        folder->rows = folder_index_open(path, "rows");
        folder->listings = folder_index_open(path, "listings");
    }
    return &folder->store;
}
