/* Answers a question about the folder's jobs. */
#include <string.h>

#include "cluster/folder/job_reader.h"
#include "cluster/folder/job_sums.h"

/* So many listings are in memory at a time, if the index has lost them. */
#define ROWS_AT_ONCE 1000

/* The job's files may have changed since its row was chosen, and even its user. */
static bool still_passes(const struct job_query *query, const char *text)
{
    json_t *listing = json_loads(text, 0, NULL);
    struct job_facets facets;
    job_facets_read(&facets, listing);
    bool passes = job_query_passes(query, &facets);
    job_facets_free(&facets);
    json_decref(listing);
    return passes;
}

/* For rows of which the index has lost the first. */
static void give_anew(struct job_table *table, const struct job_query *query,
                      const struct chosen_job *rows, size_t count)
{
    struct intern ids = {0};
    for (size_t i = 0; i < count; i++)
        intern_add(&ids, rows[i].id, strlen(rows[i].id));
    string_list listings = job_table_make_anew(table, &ids);
    for (size_t i = 0; i < count; i++)
        if (listings.items[i] && still_passes(query, listings.items[i]))
            chosen_job_give(&rows[i], query, text_of(listings.items[i]));
    string_list_free(&listings);
    intern_free(&ids);
}

static void give_rows(struct job_table *table, const struct job_query *query, chosen_job_list rows)
{
    struct buffer scratch = {0};
    for (size_t i = 0, count = 1; i < rows.count; i += count, count = 1) {
        const struct chosen_job *row = &rows.items[i];
        struct text listing = text_of(row->listing ? row->listing : "");
        if (row->listing || job_table_get_listing(table, row->key, &scratch, &listing)) {
            chosen_job_give(row, query, listing);
        } else {
            count = rows.count - i < ROWS_AT_ONCE ? rows.count - i : ROWS_AT_ONCE;
            give_anew(table, query, row, count);
        }
    }
    buffer_free(&scratch);
}

struct job_finding {
    const struct scope *scope;
    struct intern ids;
};

static void note_job(void *context, const struct folder_file *file)
{
    struct job_finding *finding = context;
    const char *id = file->origin.whole_job;
    if (*id && catalog_is_in_scope(file, finding->scope))
        intern_add(&finding->ids, id, strlen(id));
}

static int compare_waste(const void *a, const void *b)
{
    return table_row_compare(a, b);
}

/* The table has no details, so one job gets a row of its own. The id of a recording can lead to
 * several. */
static void answer_for_job(struct folder *folder, const struct job_query *query,
                           struct job_answer *out)
{
    struct job_finding finding = {.scope = &query->scope};
    struct intern values = {0};
    ARRAY(struct table_row) rows = {0};
    catalog_visit(folder->catalog, NULL, note_job, &finding);
    file_selection *files = job_reader_select(folder, &finding.ids);
    for (uint32_t i = 0; i < intern_count(&finding.ids); i++) {
        job_reader_order(&files[i]);
        json_t *listing = files[i].count ? job_reader_read_details(folder, files[i]) : NULL;
        file_selection_free(&files[i]);
        if (!listing)
            continue;
        struct job_row figures;
        struct job_facets facets;
        struct table_row *row = ARRAY_ADD(rows);
        job_row_read(&figures, listing);
        job_facets_read(&facets, listing);
        table_row_set(row, &figures, &facets, &values);
        row->id = intern_get(&finding.ids, i);
        row->listing = pool_keep(&out->pool, job_row_listing_text(listing));
        job_row_free(&figures);
        job_facets_free(&facets);
        json_decref(listing);
    }
    ARRAY_SORT(rows, compare_waste);
    struct table_rows all = {.values = &values};
    EACH (row, rows)
        *ARRAY_ADD(all.rows) = row;
    chosen_job_list chosen = job_sums_answer(&all, query, out);
    give_rows(folder->jobs, query, chosen);
    chosen_jobs_free(&chosen);
    free(all.rows.items);
    free(rows.items);
    free(files);
    intern_free(&values);
    intern_free(&finding.ids);
}

bool folder_query_jobs(struct store *store, const struct job_query *query, struct job_answer *out,
                       struct error *why)
{
    struct folder *folder = (struct folder *)store;
    if (!scope_check(&query->scope, why) || !catalog_scan(folder->catalog, &query->scope, why))
        return false;
    if (query->scope.job) {
        answer_for_job(folder, query, out);
        return true;
    }
    struct table_rows all = job_table_lock(folder->jobs, &query->scope);
    chosen_job_list chosen = job_sums_answer(&all, query, out);
    job_table_unlock(folder->jobs, &all);
    give_rows(folder->jobs, query, chosen);
    chosen_jobs_free(&chosen);
    return true;
}
