#include "cluster/folder/job_table.h"

#include <pthread.h>
#include <string.h>
#include <uthash.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/parallel.h"
#include "cluster/folder/job_reader.h"
#include "lookup/folder_index.h"
#include "lookup/history_format.h"
#include "render/job_json.h"

/* Between such batches, other requests get their turn. */
#define JOBS_AT_ONCE 2000
#define SPARE_VALUES 1000

/* When and where one of a job's files was recorded. */
struct span {
    int64_t first_s, last_s;
    const char *host;
};

struct table_job {
    bool has_row;
    uint64_t files_key;     /* the sum of its files' keys */
    uint64_t made_from_key; /* that sum when it was last made, or 0 if a file could not be read */
    int64_t made_ns;
    double running_until; /* its row must be made anew then */
    size_t span_count;    /* the first is in `span`, so that most jobs are in one piece */
    struct span span, *more_spans;
    struct table_row row; /* what each request reads comes first, to share a cache line */
    size_t more_capacity;
    uint64_t listing_number; /* of the last listing of the catalog that had it */
    UT_hash_handle hh;
    char id[];
};

struct job_table {
    struct folder *folder;
    struct folder_index *rows, *listings;
    uint64_t thresholds_hash;
    pthread_mutex_t making; /* so that two requests do not make the same rows; before `lock` */

    pthread_mutex_t lock; /* for all that follows */
    uint64_t catalog_version, listing_number;
    struct table_job *by_id;
    ARRAY(struct table_job *) jobs;
    bool is_sorted;
    struct intern hosts, values;
};

/* A job while it is made, apart from the table. */
struct made_job {
    file_selection files;
    uint64_t files_key;
    bool is_whole, has_row, is_indexed;
    double running_until;
    struct job_row row;
    struct job_facets facets;
};

struct making {
    struct job_table *table;
    bool is_alone, trusts_index;
};

struct job_table *job_table_new(struct folder *folder, const char *path)
{
    struct job_table *table = alloc_zeroed(1, sizeof *table);
    table->folder = folder;
    table->rows = folder_index_open(path, "served-rows");
    table->listings = folder_index_open(path, "served-listings");
    table->thresholds_hash = history_hash_thresholds(folder->thresholds);
    pthread_mutex_init(&table->making, NULL);
    pthread_mutex_init(&table->lock, NULL);
    return table;
}

static uint64_t key_in_index(const struct job_table *table, uint64_t files_key)
{
    return hash_integer(table->thresholds_hash, files_key);
}

static const char *keep_string(struct intern *strings, const char *string)
{
    return intern_get(strings, intern_add(strings, string, strlen(string)));
}

void table_row_set(struct table_row *row, const struct job_row *figures,
                   const struct job_facets *facets, struct intern *values)
{
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        row->facets[facet] = intern_add(values, facets->of[facet], strlen(facets->of[facet]));
    row->has_several_users = facets->has_several_users;
    row->figures = (struct job_row){.finding = (char *)keep_string(values, figures->finding),
                                    .waste_is_upper_bound = figures->waste_is_upper_bound};
#define X(key) row->figures.key = figures->key;
    JOB_ROW_FIGURES(X)
#undef X
}

int table_row_compare(const struct table_row *one, const struct table_row *other)
{
    int order = COMPARE(fmax(other->figures.waste, 0), fmax(one->figures.waste, 0));
    return order ? order : strcmp(one->id, other->id);
}

static void add_file(void *context, const struct folder_file *file)
{
    struct job_table *table = context;
    const char *id = file->origin.whole_job;
    struct table_job *job;
    if (!*id)
        return;
    HASH_FIND_STR(table->by_id, id, job);
    if (!job) {
        job = alloc_zeroed(1, sizeof *job + strlen(id) + 1);
        job->row.id = memcpy(job->id, id, strlen(id) + 1);
        HASH_ADD_STR(table->by_id, id, job);
        *ARRAY_ADD(table->jobs) = job;
    }
    if (job->listing_number != table->listing_number) {
        job->listing_number = table->listing_number;
        job->files_key = job->span_count = 0;
    }
    job->files_key += file->key;
    struct span span = {file->outline.first_s, file->outline.last_s,
                        keep_string(&table->hosts, file->origin.host)};
    if (job->span_count) {
        job->more_spans =
            alloc_grow(job->more_spans, &job->more_capacity, job->span_count, sizeof span);
        job->more_spans[job->span_count - 1] = span;
    } else {
        job->span = span;
    }
    job->span_count++;
}

static void free_job(struct table_job *job)
{
    free(job->row.listing);
    free(job->more_spans);
    free(job);
}

/* Otherwise the ids of all arrays that there ever were would gather. */
static void forget_rows(struct job_table *table)
{
    EACH (job, table->jobs) {
        (*job)->has_row = false;
        (*job)->made_from_key = (*job)->made_ns = 0;
    }
    intern_free(&table->values);
}

static void follow_catalog(struct job_table *table)
{
    table->listing_number++;
    if (!catalog_visit(table->folder->catalog, &table->catalog_version, add_file, table))
        return;
    EACH (job, table->jobs) {
        if ((*job)->listing_number == table->listing_number || !table->by_id)
            continue;
        HASH_DEL(table->by_id, *job); // NOLINT(clang-analyzer-unix.Malloc)
        free_job(*job);
        *job = NULL;
    }
    ARRAY_KEEP(job, table->jobs, *job);
    if (intern_count(&table->values) > (JOB_FACETS + 2) * table->jobs.count + SPARE_VALUES)
        forget_rows(table);
}

static bool recall_row(struct job_table *table, struct made_job *job)
{
    struct buffer scratch = {0};
    struct wire_input in = {0};
    bool is_known =
        folder_index_get(table->rows, key_in_index(table, job->files_key), &scratch, &in.rest);
    if (is_known) {
        job_row_get(&in, &job->row);
        for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
            job->facets.of[facet] = alloc_string(wire_get_string(&in));
        job->facets.has_several_users = wire_get_unsigned(&in);
        job->is_whole = job->has_row = job->is_indexed = true;
    }
    buffer_free(&scratch);
    return is_known;
}

static void index_row(struct job_table *table, const struct made_job *job)
{
    struct buffer value = {0};
    uint64_t key = key_in_index(table, job->files_key);
    job_row_put(&value, &job->row);
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        wire_put_string(&value, job->facets.of[facet]);
    wire_put_unsigned(&value, job->facets.has_several_users);
    folder_index_put(table->listings, key, text_of(job->row.listing));
    folder_index_put(table->rows, key, buffer_text(&value));
    buffer_free(&value);
}

/* A damaged job is not indexed, so that each server reads it and can tell of the damage. */
static void make_job(void *context, void *item)
{
    const struct making *making = context;
    struct made_job *job = item;
    EACH (file, job->files)
        job->files_key += file->key;
    job->running_until = INFINITY;
    if (!job->files.count || (making->trusts_index && recall_row(making->table, job)))
        return;
    job_reader_order(&job->files);
    struct read_job read = job_reader_read(making->table->folder, job->files, making->is_alone);
    job->is_whole = read.is_whole;
    if (!(job->has_row = read.listing))
        return;
    double running_until = json_number_at(read.listing, "running_until");
    job_json_set_present_state(read.listing);
    job_row_of_listing(&job->row, read.listing);
    job_facets_read(&job->facets, read.listing);
    json_decref(read.listing);
    if (job_row_is_running(&job->row))
        job->running_until = running_until;
    else if ((job->is_indexed = read.is_whole && !read.is_damaged))
        index_row(making->table, job);
}

static void install(struct job_table *table, const char *id, const struct made_job *made,
                    int64_t made_ns)
{
    struct table_job *job;
    HASH_FIND_STR(table->by_id, id, job);
    if (!job)
        return;
    job->made_ns = made_ns;
    job->made_from_key = made->is_whole ? made->files_key : 0;
    job->running_until = made->running_until;
    if (!(job->has_row = made->has_row))
        return;
    struct table_row *row = &job->row;
    table_row_set(row, &made->row, &made->facets, &table->values);
    row->key = key_in_index(table, made->files_key);
    free(row->listing);
    row->listing = made->is_indexed ? NULL : alloc_string(made->row.listing);
    table->is_sorted = false;
}

static void save_indexes(struct job_table *table)
{
    ARRAY(uint64_t) keys = {0};
    pthread_mutex_lock(&table->lock);
    EACH (job, table->jobs)
        *ARRAY_ADD(keys) = key_in_index(table, (*job)->files_key);
    pthread_mutex_unlock(&table->lock);
    folder_index_save(table->listings, keys.items, keys.count);
    folder_index_save(table->rows, keys.items, keys.count);
    free(keys.items);
}

/* The table must not be locked. `listings` may be NULL, and the index is then trusted. */
static void make_jobs(struct job_table *table, const struct intern *ids, string_list *listings)
{
    size_t count = intern_count(ids);
    int64_t made_ns = clock_now_ns();
    file_selection *files = job_reader_select(table->folder, ids);
    struct made_job *made = alloc_zeroed(count + 1, sizeof *made);
    for (size_t i = 0; i < count; i++)
        made[i].files = files[i];
    free(files);
    parallel_for_each(made, count, sizeof *made, true, make_job,
                      &(struct making){table, count == 1, !listings});
    pthread_mutex_lock(&table->lock);
    for (uint32_t i = 0; i < count; i++)
        install(table, intern_get(ids, i), &made[i], made_ns);
    pthread_mutex_unlock(&table->lock);
    for (struct made_job *job = made; job < made + count; job++) {
        if (listings) {
            *ARRAY_ADD(*listings) = job->row.listing;
            job->row.listing = NULL;
        }
        file_selection_free(&job->files);
        job_row_free(&job->row);
        job_facets_free(&job->facets);
    }
    free(made);
    save_indexes(table);
}

static bool is_span_in_scope(const struct span *span, const struct scope *scope)
{
    return span->first_s < scope->to_s && span->last_s >= scope->from_s &&
           scope_has_host(scope, span->host);
}

static bool is_in_scope(const struct table_job *job, const struct scope *scope)
{
    bool is = is_span_in_scope(&job->span, scope);
    for (size_t i = 1; !is && i < job->span_count; i++)
        is = is_span_in_scope(&job->more_spans[i - 1], scope);
    return is;
}

static int compare_waste(const void *left, const void *right)
{
    return table_row_compare(&(*(struct table_job *const *)left)->row,
                             &(*(struct table_job *const *)right)->row);
}

/* False if some rows are due to be made. `due`, unless it is NULL, gets a batch of their ids. A row
 * that was made since the request came is new enough, however fast its files change. */
static bool find_rows(struct job_table *table, const struct scope *scope, int64_t asked_ns,
                      struct table_rows *out, struct intern *due)
{
    double now = (double)time(NULL);
    out->rows.count = 0;
    EACH (each, table->jobs) {
        const struct table_job *job = *each;
        if (!is_in_scope(job, scope))
            continue;
        bool is_due = job->made_ns < asked_ns &&
                      (job->made_from_key != job->files_key || now >= job->running_until);
        if (is_due && (!due || intern_add(due, job->id, strlen(job->id)) + 1 == JOBS_AT_ONCE))
            return false;
        if (job->has_row)
            *ARRAY_ADD(out->rows) = &job->row;
    }
    return !due || !intern_count(due);
}

/* Whoever had to wait for their turn looks again, since the rows may be made by now. */
static void make_batch(struct job_table *table, const struct scope *scope, int64_t asked_ns,
                       struct table_rows *scratch)
{
    struct intern due = {0};
    pthread_mutex_lock(&table->making);
    pthread_mutex_lock(&table->lock);
    find_rows(table, scope, asked_ns, scratch, &due);
    pthread_mutex_unlock(&table->lock);
    if (intern_count(&due))
        make_jobs(table, &due, NULL);
    pthread_mutex_unlock(&table->making);
    intern_free(&due);
}

struct table_rows job_table_lock(struct job_table *table, const struct scope *scope)
{
    struct table_rows out = {.values = &table->values};
    int64_t asked_ns = clock_now_ns();
    pthread_mutex_lock(&table->lock);
    follow_catalog(table);
    while (!find_rows(table, scope, asked_ns, &out, NULL)) {
        pthread_mutex_unlock(&table->lock);
        make_batch(table, scope, asked_ns, &out);
        pthread_mutex_lock(&table->lock);
    }
    if (!table->is_sorted) {
        ARRAY_SORT(table->jobs, compare_waste);
        table->is_sorted = true;
        find_rows(table, scope, 0, &out, NULL);
    }
    return out;
}

void job_table_unlock(struct job_table *table, struct table_rows *rows)
{
    pthread_mutex_unlock(&table->lock);
    free(rows->rows.items);
}

bool job_table_get_listing(struct job_table *table, uint64_t key, struct buffer *scratch,
                           struct text *listing)
{
    return folder_index_get(table->listings, key, scratch, listing);
}

string_list job_table_make_anew(struct job_table *table, const struct intern *ids)
{
    string_list listings = {0};
    pthread_mutex_lock(&table->making);
    make_jobs(table, ids, &listings);
    pthread_mutex_unlock(&table->making);
    return listings;
}

void job_table_free(struct job_table *table)
{
    HASH_CLEAR(hh, table->by_id);
    EACH (job, table->jobs)
        free_job(*job);
    free(table->jobs.items);
    intern_free(&table->hosts);
    intern_free(&table->values);
    folder_index_close(table->rows);
    folder_index_close(table->listings);
    pthread_mutex_destroy(&table->making);
    pthread_mutex_destroy(&table->lock);
    free(table);
}
