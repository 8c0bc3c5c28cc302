/* What differs between batch schedulers, behind one struct. Each scheduler is one file here and one
 * row of the table in scheduler.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

#define SCHEDULER_ID_SIZE 48

/* What was asked for at submission. A count is 0 if it is unknown. */
struct job_request {
    int64_t nodes, tasks, cpus_per_task;
    int64_t time_limit_s; /* also 0 if there is no limit */
    bool memory_is_per_cpu;
};

/* A job as its scheduler knows it on one node. It owns no memory, so it can be copied. A string is
 * "" if it is unknown, and all is zero for plain processes, which no scheduler started. */
struct scheduled_job {
    const struct scheduler *scheduler;
    char id[SCHEDULER_ID_SIZE];         /* every task of an array has its own */
    char array_id[SCHEDULER_ID_SIZE];   /* what the tasks of an array share, such as "8" */
    char array_task[SCHEDULER_ID_SIZE]; /* as the scheduler prints it, such as "8_3" */
    char name[1025];
    char node[256]; /* the scheduler's name for this node */
    int64_t restart_count;
    int64_t step_tasks; /* of the parallel step that the monitor ran in; 0 outside one */
    struct job_request request;
};

/* What to ask for next time. A figure that is not above 0, or is NaN, is left as it was. */
struct job_needs {
    double cpus_per_task, memory_bytes, time_s;
};

struct scheduler {
    /* Names its object in metadata and summaries, the level that holds a whole job, and the source
     * of a limit that it grants. */
    const char *key;
    const char *name; /* for people */

    /* How a request is spelt. */
    const char *memory_option, *time_option;
    const char *launcher; /* the command that starts a job's parallel tasks */
    /* Adds the lines for a job script. */
    void (*spell_request)(const struct job_request *earlier, const struct job_needs *needs,
                          string_list *lines);
    char array_separator; /* between an array's id and a task's number */
};

/* It ends with NULL. */
extern const struct scheduler *const schedulers[];

/* The scheduler with this key, as for a level's name; NULL if there is none. */
const struct scheduler *scheduler_find(const char *key);
