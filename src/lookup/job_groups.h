/* The totals of jobs that share a user, an account or a name. */
#pragma once

#include "lookup/job_row.h"

enum job_grouping {
    GROUP_BY_USER,
    GROUP_BY_ACCOUNT,
    GROUP_BY_NAME,
};

/* It ends with NULL. */
extern const char *const job_grouping_names[];

// clang-format off
/* Each is the sum of the rows' figure of that name, or NaN if none has it. */
#define JOB_GROUP_SUMS(X) \
    X(wall_seconds) X(cpu_seconds) X(granted_core_seconds) X(idle_core_seconds) X(gpu_seconds) \
    X(gpu_busy_seconds) X(idle_gpu_seconds) X(waste)
/* Each is the mean of the rows' figure of that name, weighted by what the job held of it. */
#define JOB_GROUP_MEANS(X) \
    X(core_efficiency, row->cpu_seconds + row->idle_core_seconds) \
    X(memory_efficiency, row->memory_limit_bytes * row->wall_seconds) \
    X(gpu_utilization, row->gpu_seconds)
// clang-format on

/* Its strings belong to the rows. */
struct job_group {
    const char *key; /* "" for the jobs of which it is unknown */
    size_t jobs;
#define X(key, ...) double key;
    JOB_GROUP_SUMS(X)
    JOB_GROUP_MEANS(X)
#undef X
    const char *finding; /* that of its most wasteful job that has one, or "" */
    bool waste_is_upper_bound;
};

/* A group while its jobs are added. Zero is an empty one. */
struct job_group_sum {
    struct job_group group; /* whose means are still weighted sums */
#define X(key, weight) double key##_weight;
    JOB_GROUP_MEANS(X)
#undef X
    double waste_of_finding;
};

/* Of the row's strings it reads only `finding`. */
void job_group_sum_add(struct job_group_sum *sum, const struct job_row *row);
struct job_group job_group_of_sum(const struct job_group_sum *sum, const char *key);

typedef ARRAY(struct job_group) job_group_list;

/* The most wasteful first. The caller frees the items. */
job_group_list job_groups_of(job_row_list rows, enum job_grouping grouping);
/* Into that order. */
void job_groups_sort(job_group_list groups);
/* A new object, with the group's key as the member `key_name`. */
json_t *job_group_json(const struct job_group *group, const char *key_name);
/* A new array. */
json_t *job_groups_json(job_group_list groups, enum job_grouping grouping);
