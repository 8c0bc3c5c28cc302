#include "cluster/clickhouse/store_jobs.h"

#include <string.h>
#include <time.h>

#include "base/intern.h"
#include "base/parallel.h"
#include "cluster/clickhouse/sql_job_list.h"
#include "cluster/clickhouse/store_query.h"
#include "render/job_json.h"

/* Quoting can make them four times as long, and the server takes a query of 256 KiB. */
#define ID_BYTES_AT_ONCE 50000

/* It goes from one statement to the next, and sends none after a failure. */
struct asking {
    struct store_query query;
    struct sql_job_list list;
    struct job_answer *answer;
};

static void ask(struct asking *asking, const char *sql)
{
    if (!asking->query.in.failed)
        store_query_run(&asking->query, sql);
}

static const char *read_string(struct asking *asking)
{
    return pool_keep(&asking->answer->pool, store_query_read_printable(&asking->query.in));
}

static size_t read_count(struct asking *asking)
{
    return wire_get_fixed(&asking->query.in, sizeof(uint64_t));
}

static void count_jobs(struct asking *asking)
{
    for (ask(asking, sql_job_count(&asking->list)); store_query_has_row(&asking->query);)
        asking->answer->matched = read_count(asking);
}

static void count_choices(struct asking *asking)
{
    struct wire_input *in = &asking->query.in;
    for (ask(asking, sql_job_choices(&asking->list)); store_query_has_row(&asking->query);) {
        enum job_facet facet = (enum job_facet)wire_get_fixed(in, 1);
        const char *values = read_string(asking);
        size_t jobs = read_count(asking);
        if (!(in->failed |= facet >= FACET_ARRAY))
            job_answer_add_choice(asking->answer, facet, values, jobs);
        asking->answer->matched += facet == FACET_USER ? jobs : 0;
    }
}

static struct job_group read_group(struct asking *asking)
{
    struct job_group group = {.key = read_string(asking)};
    group.jobs = read_count(asking);
#define X(key, ...) group.key = wire_get_real(&asking->query.in);
    JOB_GROUP_SUMS(X)
    JOB_GROUP_MEANS(X)
#undef X
    group.finding = read_string(asking);
    group.waste_is_upper_bound = wire_get_fixed(&asking->query.in, 1);
    return group;
}

static void add_up_groups(struct asking *asking)
{
    for (ask(asking, sql_job_groups(&asking->list)); store_query_has_row(&asking->query);)
        *ARRAY_ADD(asking->answer->groups) = read_group(asking);
}

/* As it is stored, so that it finds its row again. */
static const char *read_id(struct asking *asking)
{
    return pool_keep(&asking->answer->pool, field_get_string(&asking->query.in));
}

static void find_id_range(struct asking *asking)
{
    for (ask(asking, sql_job_id_range(&asking->list)); store_query_has_row(&asking->query);) {
        asking->list.least_id = read_id(asking);
        asking->list.most_id = read_id(asking);
    }
}

static struct chosen_job read_array(struct asking *asking)
{
    struct wire_input *in = &asking->query.in;
    struct chosen_job row = {.array.totals = read_group(asking)};
    row.waste = row.array.totals.waste;
    row.id = read_id(asking);
    row.array.memory_peak_bytes = wire_get_real(in);
    for (uint64_t left = wire_get_unsigned(in); left && !in->failed; left--)
        ARRAY_ADD(row.array.states)->value = read_string(asking);
    in->failed |= wire_get_unsigned(in) != row.array.states.count;
    EACH (state, row.array.states)
        state->jobs = read_count(asking);
    return row;
}

static chosen_job_list choose_rows(struct asking *asking)
{
    const struct job_query *query = asking->list.query;
    chosen_job_list rows = {0};
    for (ask(asking, sql_job_ids(&asking->list)); store_query_has_row(&asking->query);) {
        struct chosen_job *row = ARRAY_ADD(rows);
        row->id = read_id(asking);
        row->waste = wire_get_real(&asking->query.in);
    }
    if (query->folds_arrays)
        for (ask(asking, sql_job_arrays(&asking->list)); store_query_has_row(&asking->query);)
            *ARRAY_ADD(rows) = read_array(asking);
    chosen_jobs_keep_first(&rows, query->most_rows);
    return rows;
}

struct fetched_job {
    struct text stored, details; /* in the reply */
    char *listing;
};

/* Anyone may have written the tables, so the text is parsed and written anew. */
static void make_listing(void *unused, void *item)
{
    (void)unused;
    struct fetched_job *job = item;
    json_t *listing =
        job->stored.length ? job_json_of_stored_listing(job->stored, job->details) : NULL;
    job->listing = json_is_object(listing) ? job_row_listing_text(listing) : NULL;
    json_decref(listing);
}

/* Returns how many of the rows it is done with. */
static size_t give_some(struct asking *asking, const struct chosen_job *rows, size_t most)
{
    string_list ids = {0}; /* it borrows them */
    struct intern places = {0};
    for (size_t bytes = 0; bytes < ID_BYTES_AT_ONCE && ids.count < most;) {
        const char *id = rows[ids.count].id;
        *ARRAY_ADD(ids) = (char *)id;
        intern_add(&places, id, strlen(id));
        bytes += strlen(id) + 1;
    }
    struct fetched_job *jobs = alloc_zeroed(ids.count + 1, sizeof *jobs);
    struct wire_input *in = &asking->query.in;
    for (ask(asking, sql_job_listings(&asking->list, &ids)); store_query_has_row(&asking->query);) {
        struct text id = field_get_text(in), stored = field_get_text(in);
        struct text details = field_get_text(in);
        uint32_t place = intern_find(&places, id.start, id.length);
        if (place != INTERN_NONE)
            jobs[place] = (struct fetched_job){stored, details, NULL};
    }
    parallel_for_each(jobs, ids.count, sizeof *jobs, true, make_listing, NULL);
    for (size_t i = 0; i < ids.count; i++) {
        struct fetched_job *job = &jobs[intern_find(&places, rows[i].id, strlen(rows[i].id))];
        if (job->listing)
            chosen_job_give(&rows[i], asking->list.query, text_of(job->listing));
        free(job->listing);
        job->listing = NULL;
    }
    free(jobs);
    free(ids.items);
    intern_free(&places);
    return ids.count;
}

/* The ids come first, so that only a part of the jobs' text is held at a time, and no job is missed
 * or given twice if its waste changes meanwhile. */
static void list_rows(struct asking *asking)
{
    chosen_job_list rows = choose_rows(asking);
    for (size_t done = 0; done < rows.count && !asking->query.has_failed;)
        done += give_some(asking, rows.items + done, rows.count - done);
    chosen_jobs_free(&rows);
}

bool clickhouse_query_jobs(struct store *store, const struct job_query *query,
                           struct job_answer *out, struct error *why)
{
    struct asking asking = {
        .list = {.scope = &asking.query.scope, .query = query, .now_s = time(NULL)}, .answer = out};
    store_query_start(&asking.query, store, &query->scope, why);
    if (!query->scope.job && !query->scope.hosts.count)
        find_id_range(&asking);
    if (query->lists_choices)
        count_choices(&asking);
    else if (query->counts)
        count_jobs(&asking);
    if (query->most_groups)
        add_up_groups(&asking);
    if (query->most_rows && !(query->lists_all_or_none && out->matched > query->most_rows))
        list_rows(&asking);
    return store_query_finish(&asking.query);
}
