#include "cluster/folder/job_sums.h"

#include <string.h>

#include "base/array.h"

/* Each string is judged once, however many jobs have it. */
static void keep_wanted(struct table_rows *all, const struct job_query *query, enum job_facet facet)
{
    bool *is_wanted = alloc_zeroed(intern_count(all->values) + 1, sizeof *is_wanted);
    for (uint32_t value = 0; value < intern_count(all->values); value++)
        is_wanted[value] = job_query_wants(query, facet, intern_get(all->values, value));
    ARRAY_KEEP(row, all->rows, is_wanted[(*row)->facets[facet]]);
    free(is_wanted);
}

static void count_choices(const struct table_rows *all, struct job_answer *out)
{
    size_t(*counts)[FACET_ARRAY] = alloc_zeroed(intern_count(all->values) + 1, sizeof *counts);
    EACH (row, all->rows)
        for (enum job_facet facet = 0; facet < FACET_ARRAY; facet++)
            counts[(*row)->facets[facet]][facet]++;
    for (uint32_t value = 0; value < intern_count(all->values); value++)
        for (enum job_facet facet = 0; facet < FACET_ARRAY; facet++)
            if (counts[value][facet])
                job_answer_add_choice(out, facet, intern_get(all->values, value),
                                      counts[value][facet]);
    free(counts);
}

static struct job_group finish_group(const struct job_group_sum *sum, const char *key,
                                     struct pool *pool)
{
    struct job_group group = job_group_of_sum(sum, pool_string(pool, key));
    group.finding = pool_string(pool, group.finding);
    return group;
}

static void add_up_groups(const struct table_rows *all, const struct job_query *query,
                          struct job_answer *out)
{
    struct intern keys = {0};
    ARRAY(struct job_group_sum) sums = {0};
    EACH (row, all->rows) {
        const char *rest = intern_get(all->values, (*row)->facets[query->by]);
        for (struct text key; job_facet_next_value(query->by, &rest, &key);) {
            size_t place = intern_add(&keys, key.start, key.length);
            job_group_sum_add(place < sums.count ? &sums.items[place] : ARRAY_ADD(sums),
                              &(*row)->figures);
        }
    }
    for (uint32_t i = 0; i < sums.count; i++)
        *ARRAY_ADD(out->groups) = finish_group(&sums.items[i], intern_get(&keys, i), &out->pool);
    job_groups_sort(out->groups);
    if (out->groups.count > query->most_groups)
        out->groups.count = query->most_groups;
    free(sums.items);
    intern_free(&keys);
}

static struct chosen_job choose(const struct table_row *row, struct pool *pool)
{
    return (struct chosen_job){.id = pool_string(pool, row->id),
                               .waste = row->figures.waste,
                               .key = row->key,
                               .listing = pool_string(pool, row->listing)};
}

/* An array while its tasks are added. */
struct array_sum {
    const struct table_row *first;
    struct job_group_sum sum;
    value_count_list states; /* it borrows the table's strings */
    double memory_peak_bytes;
};

static void add_task(struct array_sum *array, const struct table_row *task, const char *state)
{
    array->memory_peak_bytes =
        fmax(array->first ? array->memory_peak_bytes : NAN, task->figures.memory_peak_bytes);
    array->first = array->first ? array->first : task;
    job_group_sum_add(&array->sum, &task->figures);
    struct value_count *count = ARRAY_FIND(one, array->states, one->value == state);
    count = count ? count : ARRAY_ADD(array->states);
    *count = (struct value_count){state, count->jobs + 1};
}

/* It takes the states over. */
static struct chosen_job choose_array(const struct array_sum *array, const char *id,
                                      struct pool *pool)
{
    struct chosen_job chosen = choose(array->first, pool);
    chosen.array = (struct folded_array){finish_group(&array->sum, id, pool), array->states,
                                         array->memory_peak_bytes};
    chosen.waste = chosen.array.totals.waste;
    EACH (state, array->states)
        state->value = pool_string(pool, state->value);
    return chosen;
}

static chosen_job_list choose_rows(const struct table_rows *all, const struct job_query *query,
                                   struct pool *pool)
{
    chosen_job_list chosen = {0};
    ARRAY(struct array_sum) arrays = {0};
    uint32_t no_array = intern_find(all->values, "", 0);
    size_t *places = alloc_zeroed(intern_count(all->values) + 1, sizeof *places); /* from 1 */
    EACH (row, all->rows) {
        uint32_t array = (*row)->facets[FACET_ARRAY];
        if (query->folds_arrays && array != no_array) {
            struct array_sum *sum =
                places[array] ? &arrays.items[places[array] - 1] : ARRAY_ADD(arrays);
            places[array] = (size_t)(sum - arrays.items) + 1;
            add_task(sum, *row, intern_get(all->values, (*row)->facets[FACET_STATE]));
        } else if (chosen.count < query->most_rows) {
            *ARRAY_ADD(chosen) = choose(*row, pool);
        }
    }
    EACH (array, arrays)
        *ARRAY_ADD(chosen) =
            choose_array(array, intern_get(all->values, array->first->facets[FACET_ARRAY]), pool);
    chosen_jobs_keep_first(&chosen, query->most_rows);
    free(arrays.items);
    free(places);
    return chosen;
}

chosen_job_list job_sums_answer(struct table_rows *all, const struct job_query *query,
                                struct job_answer *out)
{
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        if (query->wanted[facet])
            keep_wanted(all, query, facet);
    if (query->needs_single_user)
        ARRAY_KEEP(row, all->rows, !(*row)->has_several_users);
    out->matched = all->rows.count;
    if (query->lists_choices)
        count_choices(all, out);
    if (query->most_groups)
        add_up_groups(all, query, out);
    if (query->lists_all_or_none && out->matched > query->most_rows)
        return (chosen_job_list){0};
    return choose_rows(all, query, &out->pool);
}
