#include "lookup/job_store.h"

#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "lookup/job_files.h"

static void close_failed(struct job_store *store)
{
    free(store);
}

struct job_store *job_store_failed(const struct error *why)
{
    struct job_store *store = alloc_zeroed(1, sizeof *store);
    *store = (struct job_store){.close = close_failed, .failure = alloc_string(why->text)};
    return store;
}

static void find_in(struct job_store *store, job_id_list ids, job_file_list *out)
{
    struct error why;
    if (ids.count && !store->failure && !store->find(store, ids, out, &why))
        store->failure = alloc_string(why.text);
}

static bool have_answered(job_store_list stores, struct error *why)
{
    struct buffer failures = {0};
    EACH (store, stores)
        if ((*store)->failure)
            buffer_printf(&failures, "%s%s", failures.length ? "; " : "", (*store)->failure);
    bool have = !failures.length || error_set(why, "%s", failures.bytes);
    buffer_free(&failures);
    return have;
}

static int compare_copies(const void *left, const void *right)
{
    const struct job_file *a = *(const struct job_file *const *)left;
    const struct job_file *b = *(const struct job_file *const *)right;
    int order = COMPARE(a->first_time, b->first_time);
    order = order ? order : strverscmp(a->origin.host, b->origin.host);
    order = order ? order : COMPARE(a->origin.source, b->origin.source);
    order = order ? order : COMPARE(job_file_figures(b)->samples, job_file_figures(a)->samples);
    return order ? order : COMPARE(!a->path, !b->path);
}

/* Of copies it keeps the longest, and by preference one whose recording is still there. */
static void sort_and_drop_copies(job_file_list *files)
{
    size_t kept = 0;
    ARRAY_SORT(*files, compare_copies);
    EACH (file, *files) {
        if (kept && job_file_is_copy(files->items[kept - 1], *file))
            job_file_free((struct job_file *)*file);
        else
            files->items[kept++] = *file;
    }
    files->count = kept;
}

static void give_id(struct job_file *file, const char *id)
{
    free(file->origin.whole_job);
    file->identity.id = file->origin.whole_job = alloc_string(id);
    text_copy(text_of(id), file->identity.scheduled.id, SCHEDULER_ID_SIZE);
}

/* Only the jobs that have these ids themselves, although the id of an array or a heterogeneous job
 * is also that of one of its members. What an agent has marked as our user's is the job that their
 * own monitor recorded. */
static void find_exactly(struct job_store *store, job_id_list ids, job_file_list *out)
{
    struct job_id_set plain = job_id_set_of(ids);
    struct intern marked = {0};
    job_id_list owners = {0}, sought = {0};
    EACH (id, ids) {
        char *own = job_id_marked_as_own(*id);
        if (intern_add(&marked, own, strlen(own)) == owners.count)
            *ARRAY_ADD(owners) = *id;
        free(own);
        *ARRAY_ADD(sought) = *id;
    }
    for (uint32_t i = 0; i < owners.count; i++)
        if (!job_id_set_has(&plain, intern_get(&marked, i)))
            *ARRAY_ADD(sought) = intern_get(&marked, i);
    job_file_list found = {0};
    find_in(store, sought, &found);
    EACH (each, found) {
        struct job_file *file = (struct job_file *)*each;
        uint32_t number = intern_find(&marked, file->identity.id, strlen(file->identity.id));
        if (number < owners.count && !job_id_set_has(&plain, file->identity.id))
            give_id(file, owners.items[number]);
        if (job_id_set_has(&plain, file->identity.id))
            *ARRAY_ADD(*out) = file;
        else
            job_file_free(file);
    }
    free(found.items);
    free(sought.items);
    free(owners.items);
    intern_free(&marked);
    job_id_set_free(&plain);
}

/* A store may know a job under fewer names than another does, as when an agent never learnt of its
 * array. So each is asked again for the jobs that only the others had. */
static void find_under_other_names(struct job_store *store, job_file_list own, job_file_list all,
                                   job_file_list *out)
{
    struct job_id_set known = {0};
    job_id_list lacking = {0};
    EACH (file, own)
        job_id_set_add(&known, (*file)->identity.id);
    EACH (file, all) {
        if (!job_id_set_has(&known, (*file)->identity.id))
            *ARRAY_ADD(lacking) = (*file)->identity.id;
        job_id_set_add(&known, (*file)->identity.id);
    }
    find_exactly(store, lacking, out);
    free(lacking.items);
    job_id_set_free(&known);
}

bool job_stores_find(job_store_list stores, job_id_list ids, job_file_list *out, struct error *why)
{
    job_file_list *found = alloc_zeroed(stores.count, sizeof *found), all = {0};
    for (size_t i = 0; i < stores.count; i++) {
        stores.items[i]->packs_tasks = true;
        find_in(stores.items[i], ids, &found[i]);
        EACH (file, found[i])
            *ARRAY_ADD(all) = *ARRAY_ADD(*out) = *file;
    }
    for (size_t i = 0; i < stores.count; i++) {
        find_under_other_names(stores.items[i], found[i], all, out);
        free(found[i].items);
    }
    free(found);
    free(all.items);
    sort_and_drop_copies(out);
    job_files_ask_scheduler(*out);
    return have_answered(stores, why);
}

void job_stores_complete(job_store_list stores, job_id_list ids, job_file_list *files)
{
    EACH (store, stores)
        find_exactly(*store, ids, files);
    sort_and_drop_copies(files);
    job_files_ask_scheduler(*files);
}

static bool is_wanted(const struct job_row *row, const void *context)
{
    const struct job_filter *filter = context;
    return (!filter->user || strcmp(row->user, filter->user) == 0) &&
           (!filter->account || strcmp(row->account, filter->account) == 0) &&
           (row->last >= (double)filter->since_s || !filter->since_s || job_row_is_running(row));
}

/* Another store, or the scheduler, can still tell of an account or of a later end. */
static bool may_be_wanted(const struct job_row *row, const void *context)
{
    const struct job_filter *filter = context;
    return row->is_unmade ||
           is_wanted(row, &(struct job_filter){.user = filter->user,
                                               .account = *row->account ? filter->account : NULL});
}

static void keep_rows(job_row_list *rows, bool (*is_kept)(const struct job_row *, const void *),
                      const void *context)
{
    EACH (row, *rows)
        if (!is_kept(row, context))
            job_row_free(row);
    ARRAY_KEEP(row, *rows, row->job);
}

static bool is_not_among(const struct job_row *row, const void *ids)
{
    return !job_id_set_has(ids, row->job);
}

static bool is_made(const struct job_row *row, const void *unused)
{
    (void)unused;
    return !row->is_unmade;
}

/* For each id, the sum over the stores. */
struct row_versions {
    struct intern ids;
    ARRAY(uint64_t) sums;
};

static struct row_versions add_up_versions(job_row_list rows)
{
    struct row_versions versions = {0};
    EACH (row, rows) {
        size_t number = intern_add(&versions.ids, row->job, strlen(row->job));
        uint64_t *sum =
            number < versions.sums.count ? &versions.sums.items[number] : ARRAY_ADD(versions.sums);
        *sum += hash_integer(HASH_START, row->version);
    }
    return versions;
}

static uint64_t version_of(const struct row_versions *versions, const char *id)
{
    char *marked = job_id_marked_as_own(id);
    uint64_t version = 0;
    for (const char *const *name = (const char *const[]){id, marked, NULL}; *name; name++) {
        uint32_t number = intern_find(&versions->ids, *name, strlen(*name));
        version += number < versions->sums.count ? versions->sums.items[number] : 0;
    }
    free(marked);
    return version;
}

/* Adds a row for each of these jobs that a store still has files of. `keeper` may be NULL. */
static void make_rows(job_store_list stores, job_id_list ids, const json_t *thresholds,
                      struct job_store *keeper, const struct row_versions *versions,
                      job_row_list *out)
{
    for (size_t first = 0; first < ids.count; first += JOB_FILES_JOBS_AT_ONCE) {
        size_t count = (size_t)min64((int64_t)(ids.count - first), JOB_FILES_JOBS_AT_ONCE);
        size_t before = out->count;
        job_file_list files = {0};
        job_stores_complete(stores, (job_id_list){ids.items + first, count, count}, &files);
        job_rows_add_files(out, files, thresholds);
        job_files_free(&files);
        if (!keeper || out->count == before || ARRAY_FIND(store, stores, (*store)->failure))
            continue;
        job_row_list made = {out->items + before, out->count - before, 0};
        EACH (row, made)
            row->version = version_of(versions, row->job);
        keeper->remember(keeper, made);
    }
}

/* Each store may know what the others do not: an agent sees all nodes, and the history the exit. */
static job_id_list list_ids_to_merge(job_row_list rows, bool can_repeat)
{
    struct job_id_set seen = {0}, chosen = {0};
    job_id_list ids = {0};
    for (size_t i = 0; i < rows.count; i++) {
        const struct job_row *row = &rows.items[i];
        char *marked = can_repeat ? job_id_marked_as_own(row->job) : NULL;
        bool is_repeated =
            can_repeat && (job_id_set_has(&seen, row->job) || job_id_set_has(&seen, marked));
        if ((is_repeated || row->lacks_told_state) && !job_id_set_has(&chosen, row->job)) {
            job_id_set_add(&chosen, row->job);
            *ARRAY_ADD(ids) = row->job;
        }
        if (can_repeat)
            job_id_set_add(&seen, row->job);
        free(marked);
    }
    job_id_set_free(&seen);
    job_id_set_free(&chosen);
    return ids;
}

/* It takes over the list `merged`. */
static void replace_rows(job_row_list *rows, job_row_list merged)
{
    struct job_id_set replaced = {0};
    EACH (row, merged) {
        char *marked = job_id_marked_as_own(row->job);
        job_id_set_add(&replaced, row->job);
        job_id_set_add(&replaced, marked);
        free(marked);
    }
    keep_rows(rows, is_not_among, &replaced);
    EACH (row, merged)
        *ARRAY_ADD(*rows) = *row;
    free(merged.items);
    job_id_set_free(&replaced);
}

static void merge_rows(job_store_list stores, const json_t *thresholds, job_row_list *rows)
{
    job_id_list ids = list_ids_to_merge(*rows, stores.count > 1);
    struct job_store **found =
        stores.count > 1 && ids.count ? ARRAY_FIND(store, stores, (*store)->recall) : NULL;
    struct job_store *keeper = found ? *found : NULL;
    struct row_versions versions = keeper ? add_up_versions(*rows) : (struct row_versions){0};
    job_row_list merged = {0};
    EACH (id, ids)
        if (keeper && keeper->recall(keeper, *id, version_of(&versions, *id), &merged))
            *id = NULL;
    ARRAY_KEEP(id, ids, *id);
    make_rows(stores, ids, thresholds, keeper, &versions, &merged);
    replace_rows(rows, merged);
    intern_free(&versions.ids);
    free(versions.sums.items);
    free(ids.items);
}

/* Adds the ids of which the store has files. */
static void note_held_jobs(struct job_store *store, job_id_list ids, struct job_id_set *held)
{
    for (size_t first = 0; first < ids.count; first += JOB_FILES_JOBS_AT_ONCE) {
        size_t count = (size_t)min64((int64_t)(ids.count - first), JOB_FILES_JOBS_AT_ONCE);
        job_file_list files = {0};
        find_exactly(store, (job_id_list){ids.items + first, count, count}, &files);
        EACH (file, files)
            job_id_set_add(held, (*file)->identity.id);
        job_files_free(&files);
    }
}

/* Another store can have files of a job that it did not list, if those ended before the filter's
 * time. Any other job is its own store's to make, which may have it in an index. */
static void make_unmade_rows(job_store_list stores, const json_t *thresholds, bool needs_listings,
                             job_row_list *rows)
{
    struct job_store **maker = ARRAY_FIND(store, stores, (*store)->make);
    job_id_list ids = {0}, shared = {0};
    struct job_id_set held = {0};
    job_row_list made = {0};
    EACH (row, *rows)
        if (row->is_unmade)
            *ARRAY_ADD(ids) = row->job;
    EACH (store, stores)
        if (store != maker)
            note_held_jobs(*store, ids, &held);
    EACH (id, ids)
        if (job_id_set_has(&held, *id))
            *ARRAY_ADD(shared) = *id;
    ARRAY_KEEP(id, ids, !job_id_set_has(&held, *id));
    make_rows(stores, shared, thresholds, NULL, NULL, &made);
    if (maker && ids.count)
        (*maker)->make(*maker, ids, needs_listings, &made);
    job_id_set_free(&held);
    free(shared.items);
    keep_rows(rows, is_made, NULL);
    EACH (row, made)
        *ARRAY_ADD(*rows) = *row;
    free(made.items);
    free(ids.items);
}

bool job_stores_list(job_store_list stores, const struct job_filter *filter,
                     const json_t *thresholds, job_row_list *out, struct error *why)
{
    struct job_filter wider = *filter;
    wider.allows_unmade = stores.count > 1;
    EACH (store, stores) {
        /* The part of a job that the next store has may have ended earlier. */
        EACH (row, *out)
            if (!row->is_unmade && row->start < (double)wider.since_s && is_wanted(row, filter))
                wider.since_s = (int64_t)fmax(row->start, 0);
        if (!(*store)->failure && !(*store)->list(*store, &wider, out, why))
            (*store)->failure = alloc_string(why->text);
    }
    keep_rows(out, may_be_wanted, filter);
    merge_rows(stores, thresholds, out);
    make_unmade_rows(stores, thresholds, filter->needs_listings, out);
    keep_rows(out, is_wanted, filter);
    return have_answered(stores, why);
}

char *job_stores_name_places(job_store_list stores)
{
    struct buffer places = {0};
    EACH (store, stores)
        if (!(*store)->failure)
            buffer_printf(&places, "%s%s", places.length ? " or " : "", (*store)->place);
    return places.bytes;
}

void job_stores_close(job_store_list *stores)
{
    EACH (store, *stores) {
        free((*store)->failure);
        (*store)->close(*store);
    }
    free(stores->items);
    *stores = (job_store_list){0};
}
