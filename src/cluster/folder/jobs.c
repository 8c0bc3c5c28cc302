/* The table of jobs. A running job's recording is analysed as it grows, and never twice. */
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/number.h"
#include "cluster/folder/folder.h"
#include "insight/job_row.h"

/* Generous guesses at what they take in memory. */
#define ROW_BYTES (16 * KIB)
#define ANALYSIS_BYTES (512 * KIB)
#define SERIES_BYTES KIB

struct followed_job {
    struct reader *reader; /* NULL once the file has ended */
    struct analysis analysis;
    off_t size;
    json_t *row;
};

static void stop_following(struct followed_job *job)
{
    if (job->reader)
        analysis_free(&job->analysis);
    reader_close(job->reader);
    job->reader = NULL;
}

static void destroy(void *value)
{
    struct followed_job *job = value;
    stop_following(job);
    json_decref(job->row);
    free(job);
}

static void follow(struct folder *folder, const struct folder_file *file, int fd,
                   struct cached *cached)
{
    struct error why;
    struct followed_job *job = cached->value;
    if (!job) {
        job = alloc_zeroed(1, sizeof *job);
        job->reader = partial_reader_whole(fd, &why);
        *cached = (struct cached){job, ROW_BYTES, destroy};
    }
    job->size = file->size;
    if (!job->reader)
        return;
    const struct snapshot *snapshot = reader_snapshot(job->reader);
    partial_reader_resume(job->reader, fd);
    while (reader_next(job->reader))
        analysis_add(&job->analysis, snapshot);
    partial_reader_pause(job->reader);
    json_decref(job->row);
    job->row = job_row_build(job->reader, &job->analysis, folder->thresholds);
    if (partial_reader_damage(job->reader))
        catalog_note_trouble(folder->catalog, file, partial_reader_damage(job->reader));
    if (reader_end(job->reader))
        stop_following(job);
    cached->bytes =
        ROW_BYTES + (job->reader ? ANALYSIS_BYTES + snapshot->series.count * SERIES_BYTES : 0);
}

struct table {
    struct folder *folder;
    const struct folder_file *files;
    json_t **rows; /* by file */
};

static void read_row(void *context, const struct folder_file *file)
{
    struct table *table = context;
    struct folder *folder = table->folder;
    const uint64_t key[] = {file->serial, CACHED_JOB};
    struct cached *cached = cache_take(folder->cache, (struct text){(const char *)key, sizeof key});
    const struct followed_job *job = cached->value;
    int fd = job && job->size >= file->size ? -1 : catalog_open_file(folder->catalog, file);
    if (fd >= 0)
        follow(folder, file, fd, cached);
    file_close(&fd);
    job = cached->value;
    /* jansson marks an object while it writes it out, so threads cannot share one. */
    table->rows[file - table->files] = job ? json_deep_copy(job->row) : NULL;
    cache_give_back(folder->cache, cached);
}

/* All files of the jobs that have one in the scope. They borrow the strings of `all`. */
static file_selection choose_files(const file_selection *all, const struct scope *scope)
{
    json_t *chosen = json_object();
    EACH (file, *all)
        if (*file->origin.job && catalog_is_in_scope(file, scope))
            json_object_set_new_nocheck(chosen, file->origin.job, json_true());
    file_selection files = {0};
    EACH (file, *all)
        if (json_object_get(chosen, file->origin.job))
            *ARRAY_ADD(files) = *file;
    json_decref(chosen);
    return files;
}

json_t *folder_jobs(struct store *store, const struct scope *scope, size_t limit, struct error *why)
{
    struct folder *folder = (struct folder *)store;
    file_selection all = {0};
    if (!scope_check(scope, why) || !catalog_select(folder->catalog, NULL, &all, why))
        return NULL;
    file_selection files = choose_files(&all, scope);
    struct table table = {folder, files.items, alloc_zeroed(files.count + 1, sizeof(json_t *))};
    folder_for_each(files.items, files.count, read_row, &table);
    json_t *rows = json_array();
    for (size_t i = 0; i < files.count; i++)
        if (table.rows[i])
            json_array_append_new(rows, table.rows[i]);
    json_t *jobs = job_row_merge_all(rows, (double)time(NULL),
                                     limit < STORE_MAX_JOBS ? limit : STORE_MAX_JOBS);
    json_decref(rows);
    free(table.rows);
    free(files.items);
    file_selection_free(&all);
    return jobs;
}
