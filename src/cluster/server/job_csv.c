#include "cluster/server/job_csv.h"

#include "base/humanize.h"
#include "job/figures.h"

static const char *const texts[] = {"job",  "label",   "array",    "name",
                                    "user", "account", "partition"};
static const char *const times[] = {"start", "last"};
static const char *const numbers[] = {"exit_code", "attempts", "queued_seconds",
                                      "granted_core_seconds", "memory_efficiency"};

void job_csv_start_jobs(struct table *table)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        table_add_column(table, texts[i]);
    for (const char *const *name = LABELS("state", "findings", "hosts"); *name; name++)
        table_add_column(table, *name);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        table_add_column(table, times[i]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_add_column(table, numbers[i]);
    for (enum figure_id id = 0; id < FIGURES; id++)
        if (figure_table[id].flags & IN_LIST)
            table_add_column(table, figure_table[id].key);
    table_add_column(table, "lower_bounds");
}

/* It frees them. */
static void put_words(struct table *table, string_list words)
{
    struct buffer cell = {0};
    EACH (word, words)
        buffer_printf(&cell, "%s%s", cell.length ? " " : "", *word);
    table_put_text(table, cell.bytes ? cell.bytes : "");
    buffer_free(&cell);
    string_list_free(&words);
}

static string_list hosts_of(const json_t *listing)
{
    string_list names = {0};
    const json_t *hosts = json_object_get(listing, "hosts");
    for (size_t i = 0; i < json_array_size(hosts); i++)
        if (json_is_string(json_array_get(hosts, i)))
            *ARRAY_ADD(names) = alloc_string(json_string_value(json_array_get(hosts, i)));
    return names;
}

static string_list lower_bounds_of(const json_t *listing)
{
    string_list names = {0};
    reason_list bounds = reasons_list(listing, REASONS_LOWER_BOUNDS);
    EACH (bound, bounds)
        *ARRAY_ADD(names) = alloc_string(bound->name);
    free(bounds.items);
    return names;
}

void job_csv_put_job(struct table *table, const json_t *listing)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = json_string_at(listing, texts[i]);
        table_put_text(table, text ? text : "");
    }
    struct job_facets facets;
    job_facets_read(&facets, listing);
    table_put_text(table, facets.of[FACET_STATE]);
    table_put_text(table, facets.of[FACET_FINDING]);
    job_facets_free(&facets);
    put_words(table, hosts_of(listing));
    for (size_t i = 0; i < COUNT_OF(times); i++)
        table_put_text(table, humanize_utc_time(json_number_at(listing, times[i])).text);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_put_number(table, json_number_at(listing, numbers[i]));
    for (enum figure_id id = 0; id < FIGURES; id++)
        if (figure_table[id].flags & IN_LIST)
            table_put_number(table, json_number_at(listing, figure_table[id].key));
    put_words(table, lower_bounds_of(listing));
}

void job_csv_put_groups(struct table *table, job_group_list groups, enum job_facet by)
{
    table_add_column(table, job_facet_names[by]);
    table_add_column(table, "jobs");
#define X(key, ...) table_add_column(table, #key);
    JOB_GROUP_SUMS(X)
    JOB_GROUP_MEANS(X)
#undef X
    table_add_column(table, "waste_is_upper_bound");
    EACH (group, groups) {
        table_put_text(table, group->key);
        table_put_number(table, (double)group->jobs);
#define X(key, ...) table_put_number(table, group->key);
        JOB_GROUP_SUMS(X)
        JOB_GROUP_MEANS(X)
#undef X
        table_put_number(table, group->waste_is_upper_bound);
    }
}
