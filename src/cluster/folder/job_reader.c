#include "cluster/folder/job_reader.h"

#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/parallel.h"
#include "recording/scanner.h"
#include "render/job_json.h"

/* Generous guesses at what they take in memory. */
#define SCAN_BYTES (512 * KIB)
#define SERIES_BYTES KIB
/* A larger job would push all else out of the cache, so it is read anew whenever it has grown. */
#define MOST_JOB_BYTES (192 * MIB)

struct followed_file {
    uint64_t serial;
    off_t size;
    bool is_damaged;
    struct reader *reader; /* NULL once the file has ended */
    struct job_scan scan;
    struct job_file *file;
};

struct followed_job {
    uint64_t files_key; /* of those that the listing is made from */
    char *listing;      /* as text, since threads cannot share a JSON value; NULL without samples */
    char *details;      /* likewise */
    ARRAY(struct followed_file) files;
};

static void stop_following(struct followed_file *followed)
{
    if (followed->reader)
        job_scan_free(&followed->scan);
    reader_close(followed->reader);
    followed->reader = NULL;
}

static void forget_files(struct followed_job *job)
{
    EACH (followed, job->files) {
        stop_following(followed);
        job_file_free(followed->file);
    }
    free(job->files.items);
    memset(&job->files, 0, sizeof job->files);
}

static void destroy(void *value)
{
    struct followed_job *job = value;
    forget_files(job);
    free(job->listing);
    free(job->details);
    free(job);
}

/* One job's files, while a request is answered. */
struct listed_job {
    struct folder *folder;
    const struct folder_file *files;
    size_t count;
    struct followed_file *followed; /* by file */
};

static void follow(void *context, void *item)
{
    const struct listed_job *listed = context;
    struct followed_file *followed = item;
    const struct folder_file *file = &listed->files[followed - listed->followed];
    struct error why;
    bool is_due = followed->size < file->size && (followed->reader || !followed->file);
    int fd = is_due ? catalog_open_file(listed->folder->catalog, file) : -1;
    if (fd >= 0 && (followed->reader || (followed->reader = partial_reader_whole(fd, &why)))) {
        struct reader *reader = followed->reader;
        partial_reader_resume(reader, fd);
        while (reader_next(reader))
            job_scan_add(&followed->scan, reader_snapshot(reader));
        job_file_free(followed->file);
        followed->file = job_file_of_reader(&followed->scan, reader, NULL);
        partial_reader_pause(reader);
        followed->size = file->size;
        if ((followed->is_damaged = partial_reader_damage(reader)))
            catalog_note_trouble(listed->folder->catalog, file, partial_reader_damage(reader));
        if (reader_end(reader))
            stop_following(followed);
    }
    file_close(&fd);
}

/* Gives the job an entry for each of its present files. Both are in order of serial. */
static void match_files(struct followed_job *job, const struct listed_job *listed)
{
    struct followed_job matched = {0};
    for (size_t i = 0, known = 0; i < listed->count; i++) {
        struct followed_file *entry = ARRAY_ADD(matched.files);
        entry->serial = listed->files[i].serial;
        while (known < job->files.count && job->files.items[known].serial < entry->serial)
            known++;
        if (known < job->files.count && job->files.items[known].serial == entry->serial) {
            *entry = job->files.items[known];
            job->files.items[known] = (struct followed_file){0};
        }
    }
    forget_files(job);
    job->files = matched.files;
}

/* `bytes` gets what the job then takes in memory. */
static struct read_job renew(struct followed_job *job, struct listed_job *listed, bool is_alone,
                             json_t *details, size_t *bytes)
{
    match_files(job, listed);
    listed->followed = job->files.items;
    uint64_t failed_reads = scanner_failed_reads();
    parallel_for_each(job->files.items, listed->count, sizeof *job->files.items, is_alone, follow,
                      listed);
    job_file_list files = {0};
    struct read_job read = {.is_whole = scanner_failed_reads() == failed_reads};
    *bytes = sizeof *job;
    EACH (followed, job->files) {
        if (followed->file && job_file_figures(followed->file)->samples > 0)
            *ARRAY_ADD(files) = followed->file;
        /* What follows a file's end record is never read. */
        read.is_whole &= followed->size >= listed->files[followed - job->files.items].size ||
                         (followed->file && !followed->reader);
        read.is_damaged |= followed->is_damaged;
        *bytes += followed->file ? job_file_bytes(followed->file) : 0;
        if (followed->reader)
            *bytes += SCAN_BYTES + reader_snapshot(followed->reader)->series.count * SERIES_BYTES;
    }
    read.listing =
        files.count ? job_json_listing(files, listed->folder->thresholds, details) : NULL;
    free(files.items);
    if (*bytes > MOST_JOB_BYTES ||
        !(json_number_at(read.listing, "running_until") > (double)time(NULL))) {
        forget_files(job);
        *bytes = sizeof *job;
    }
    return read;
}

static struct cached *take_job(const struct listed_job *listed)
{
    struct cache_key key = {CACHED_JOB, .more = text_of(listed->files->origin.whole_job)};
    struct cached *cached = cache_take(listed->folder->cache, key);
    if (!cached->value)
        *cached = (struct cached){alloc_zeroed(1, sizeof(struct followed_job)), 0, destroy};
    return cached;
}

static void forget_listing(struct followed_job *job)
{
    free(job->listing);
    free(job->details);
    job->listing = job->details = NULL;
    job->files_key = 0;
}

struct read_job job_reader_read(struct folder *folder, file_selection files, bool is_alone)
{
    struct listed_job listed = {folder, files.items, files.count, NULL};
    struct cached *cached = take_job(&listed);
    struct followed_job *job = cached->value;
    forget_listing(job);
    struct read_job read = renew(job, &listed, is_alone, NULL, &cached->bytes);
    if (!job->files.count)
        cached_clear(cached);
    cache_give_back(folder->cache, cached);
    return read;
}

json_t *job_reader_read_details(struct folder *folder, file_selection files)
{
    struct listed_job listed = {folder, files.items, files.count, NULL};
    struct cached *cached = take_job(&listed);
    struct followed_job *job = cached->value;
    uint64_t files_key = 0;
    EACH (file, files)
        files_key += file->key;
    if (job->files_key != files_key) {
        json_t *details = json_object();
        struct read_job read = renew(job, &listed, true, details, &cached->bytes);
        forget_listing(job);
        job->files_key = read.is_whole ? files_key : 0;
        job->listing = json_dumps(read.listing, JSON_COMPACT);
        job->details = json_dumps(details, JSON_COMPACT);
        cached->bytes += job->listing ? strlen(job->listing) + strlen(job->details) : 0;
        json_decref(read.listing);
        json_decref(details);
    }
    json_t *listing = job->listing
                          ? job_json_of_stored_listing(text_of(job->listing), text_of(job->details))
                          : NULL;
    cache_give_back(folder->cache, cached);
    return listing;
}

struct job_selecting {
    const struct intern *ids;
    file_selection *files;
};

static void select_file(void *context, const struct folder_file *file)
{
    const struct job_selecting *selecting = context;
    const char *id = file->origin.whole_job;
    uint32_t number = intern_find(selecting->ids, id, strlen(id));
    if (number != INTERN_NONE)
        file_selection_add(&selecting->files[number], file);
}

file_selection *job_reader_select(struct folder *folder, const struct intern *ids)
{
    file_selection *files = alloc_zeroed(intern_count(ids) + 1, sizeof *files);
    catalog_visit(folder->catalog, NULL, select_file, &(struct job_selecting){ids, files});
    return files;
}

static int compare_serials(const void *a, const void *b)
{
    return COMPARE(((const struct folder_file *)a)->serial,
                   ((const struct folder_file *)b)->serial);
}

void job_reader_order(file_selection *files)
{
    file_selection_sort(files);
    ARRAY_SORT(*files, compare_serials);
}
