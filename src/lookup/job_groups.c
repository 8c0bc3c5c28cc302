#include "lookup/job_groups.h"

#include <string.h>

#include "base/intern.h"

const char *const job_grouping_names[] = {
    [GROUP_BY_USER] = "user", [GROUP_BY_ACCOUNT] = "account", [GROUP_BY_NAME] = "name", NULL};

void job_group_sum_add(struct job_group_sum *sum, const struct job_row *row)
{
    struct job_group *group = &sum->group;
#define X(key) .key = NAN,
    if (!group->jobs)
        *group = (struct job_group){.finding = "", JOB_GROUP_SUMS(X)};
#undef X
    group->jobs++;
    group->waste_is_upper_bound |= row->waste_is_upper_bound;
#define X(key) group->key = add_known(group->key, row->key);
    JOB_GROUP_SUMS(X)
#undef X
#define X(key, weight)                                                                             \
    if (!isnan(row->key * (weight))) {                                                             \
        group->key += row->key * (weight);                                                         \
        sum->key##_weight += (weight);                                                             \
    }
    JOB_GROUP_MEANS(X)
#undef X
    if (*row->finding && (!*group->finding || row->waste > sum->waste_of_finding)) {
        group->finding = row->finding;
        sum->waste_of_finding = row->waste;
    }
}

struct job_group job_group_of_sum(const struct job_group_sum *sum, const char *key)
{
    struct job_group group = sum->group;
    group.key = key;
#define X(mean, weight) group.mean /= sum->mean##_weight;
    JOB_GROUP_MEANS(X)
#undef X
    return group;
}

static int compare_waste(const void *left, const void *right)
{
    const struct job_group *a = left, *b = right;
    int order = COMPARE(fmax(b->waste, 0), fmax(a->waste, 0));
    return order ? order : strcmp(a->key, b->key);
}

void job_groups_sort(job_group_list groups)
{
    ARRAY_SORT(groups, compare_waste);
}

job_group_list job_groups_of(job_row_list rows, enum job_grouping grouping)
{
    ARRAY(struct job_group_sum) sums = {0};
    struct intern keys = {0};
    EACH (row, rows) {
        const char *key = grouping == GROUP_BY_USER      ? row->user
                          : grouping == GROUP_BY_ACCOUNT ? row->account
                                                         : row->name;
        size_t place = intern_add(&keys, key, strlen(key));
        struct job_group_sum *sum = place < sums.count ? &sums.items[place] : ARRAY_ADD(sums);
        job_group_sum_add(sum, row);
        sum->group.key = key;
    }
    job_group_list groups = {0};
    EACH (sum, sums)
        *ARRAY_ADD(groups) = job_group_of_sum(sum, sum->group.key);
    job_groups_sort(groups);
    free(sums.items);
    intern_free(&keys);
    return groups;
}

json_t *job_group_json(const struct job_group *group, const char *key_name)
{
    json_t *out = json_object();
    json_put_string(out, key_name, *group->key ? group->key : NULL);
    json_put_number(out, "jobs", (double)group->jobs);
#define X(key, ...) json_put_number(out, #key, group->key);
    JOB_GROUP_SUMS(X)
    JOB_GROUP_MEANS(X)
#undef X
    json_object_set_new(out, "waste_is_upper_bound", json_boolean(group->waste_is_upper_bound));
    if (!json_object_get(out, "finding"))
        json_put_string(out, "finding", *group->finding ? group->finding : NULL);
    return out;
}

json_t *job_groups_json(job_group_list groups, enum job_grouping grouping)
{
    json_t *all = json_array();
    EACH (group, groups)
        json_array_append_new(all, job_group_json(group, job_grouping_names[grouping]));
    return all;
}
