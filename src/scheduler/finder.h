/* Finds the node's jobs: schedulers' by their cgroups, and others by the names of their commands.
 */
#pragma once

#include "base/error.h"
#include "scheduler/plain.h"
#include "scheduler/scheduler.h"

struct found_job {
    char id[JOB_ID_SIZE];              /* fit for a file's name */
    const struct scheduler *scheduler; /* NULL for plain processes */
    char *group;                       /* with a scheduler: the folder of the job's cgroup */
    pid_t root;                        /* without one: the top of its tree */
};

typedef ARRAY(struct found_job) found_jobs;

struct finder {
    const char *root;
    ARRAY(struct hierarchy) hierarchies;
    bool has_pattern;
    regex_t pattern;
    ARRAY(struct known_process) known; /* by pid */
    int64_t listed_ns;
};

/* `pattern` is a POSIX extended expression for a whole name, or "" for none. */
bool finder_open(struct finder *finder, const char *root, const char *pattern, struct error *why);
/* The scheduled jobs that have a cgroup now, which may be empty, each once. Then jobs that the
 * pattern picks: one that is still running comes again from time to time. The caller frees them. */
found_jobs finder_list_jobs(struct finder *finder);
/* The next list has only scheduled jobs, and so may those of the next two seconds. */
void finder_put_off_plain_jobs(struct finder *finder);
/* For struct job_namer. It only reads the finder, so a forked child can use it. */
void finder_name_job(const void *finder, pid_t pid, char id[JOB_ID_SIZE]);
void finder_close(struct finder *finder);

/* The root of a tree; or the processes of a cgroup but the scheduler's own, oldest first. The
 * caller frees `items`. */
pid_list found_job_list_processes(const struct found_job *job, const char *root);
void found_jobs_free(found_jobs *jobs);
