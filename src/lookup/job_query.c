#include "lookup/job_query.h"

#include <string.h>

static int compare_waste(const void *left, const void *right)
{
    const struct chosen_job *a = left, *b = right;
    int order = COMPARE(fmax(b->waste, 0), fmax(a->waste, 0));
    return order ? order : strcmp(a->id, b->id);
}

void chosen_jobs_keep_first(chosen_job_list *rows, size_t most)
{
    ARRAY_SORT(*rows, compare_waste);
    while (rows->count > most)
        free(rows->items[--rows->count].array.states.items);
}

void chosen_job_give(const struct chosen_job *row, const struct job_query *query,
                     struct text listing)
{
    query->take(query->context, listing, row->array.totals.jobs > 1 ? &row->array : NULL);
}

void chosen_jobs_free(chosen_job_list *rows)
{
    EACH (row, *rows)
        free(row->array.states.items);
    free(rows->items);
    *rows = (chosen_job_list){0};
}

bool job_query_wants(const struct job_query *query, enum job_facet facet, const char *values)
{
    const char *wanted = query->wanted[facet];
    struct text value;
    while (wanted && job_facet_next_value(facet, &values, &value))
        if (text_equals(value, wanted))
            return true;
    return !wanted;
}

bool job_query_passes(const struct job_query *query, const struct job_facets *facets)
{
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        if (!job_query_wants(query, facet, facets->of[facet]))
            return false;
    return !query->needs_single_user || !facets->has_several_users;
}

void job_answer_add_choice(struct job_answer *answer, enum job_facet facet, const char *values,
                           size_t jobs)
{
    for (struct text value; job_facet_next_value(facet, &values, &value);)
        *ARRAY_ADD(answer->choices[facet]) = (struct value_count){
            pool_format(&answer->pool, "%.*s", (int)value.length, value.start), jobs};
}

static int compare_values(const void *left, const void *right)
{
    const struct value_count *a = left, *b = right;
    return strcmp(a->value, b->value);
}

static int compare_frequent_first(const void *left, const void *right)
{
    const struct value_count *a = left, *b = right;
    return a->jobs == b->jobs ? compare_values(a, b) : COMPARE(b->jobs, a->jobs);
}

json_t *value_counts_json(value_count_list counts)
{
    ARRAY_SORT(counts, compare_values);
    for (size_t i = 1; i < counts.count; i++) {
        if (compare_values(&counts.items[i - 1], &counts.items[i]) == 0) {
            counts.items[i].jobs += counts.items[i - 1].jobs;
            counts.items[i - 1].jobs = 0;
        }
    }
    ARRAY_SORT(counts, compare_frequent_first);
    json_t *out = json_object();
    EACH (count, counts)
        if (count->jobs && json_object_size(out) < JOB_QUERY_MOST_CHOICES)
            json_put_number(out, count->value, (double)count->jobs);
    return out;
}

void job_answer_free(struct job_answer *answer)
{
    free(answer->groups.items);
    for (size_t facet = 0; facet < COUNT_OF(answer->choices); facet++)
        free(answer->choices[facet].items);
    pool_free(&answer->pool);
    *answer = (struct job_answer){0};
}

static void collect_job(void *jobs, struct text listing, const struct folded_array *none)
{
    (void)none;
    json_array_append_new(jobs, json_loadb(listing.start, listing.length, 0, NULL));
}

json_t *job_query_collect(struct store *store, const struct scope *scope, size_t limit,
                          struct error *why)
{
    json_t *jobs = json_array();
    struct job_query query = {.scope = *scope,
                              .most_rows = limit < STORE_MAX_JOBS ? limit : STORE_MAX_JOBS,
                              .take = collect_job,
                              .context = jobs};
    struct job_answer answer = {0};
    bool has_answered = store->methods->query_jobs(store, &query, &answer, why);
    job_answer_free(&answer);
    if (has_answered)
        return jobs;
    json_decref(jobs);
    return NULL;
}
