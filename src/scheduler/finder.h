/* Finds the node's jobs: schedulers' by their cgroups or their daemons, and others by the names of
 * their commands. */
#pragma once

#include "base/error.h"
#include "scheduler/plain.h"
#include "scheduler/scheduler.h"

struct found_job {
    char id[JOB_ID_SIZE];              /* fit for a file's name */
    const struct scheduler *scheduler; /* NULL for plain processes */
    char *group;                       /* the folder of the job's cgroup, if it has one */
    int64_t instance;                  /* of a scheduled job; it is another after a requeue */
    pid_t root;                        /* without a cgroup: the top of its tree */
};

typedef ARRAY(struct found_job) found_jobs;

struct finder {
    const char *root;
    ARRAY(struct hierarchy) hierarchies;
    watch_list watches;     /* on the folders in which jobs' groups are made */
    found_jobs named;       /* the groups of the latest list, whose ids need no second look */
    bool has_unnamed_group; /* the latest list lacks a job whose id was not yet known */
    bool has_pattern;
    regex_t pattern;
    ARRAY(struct known_process) known; /* by pid */
    int64_t listed_ns, listed_all_ns;
    pid_t last_pids[2]; /* the kernel's at the latest two listings, newest first; 0 if unknown */
};

/* `pattern` is a POSIX extended expression for a whole name, or "" for none. */
bool finder_open(struct finder *finder, const char *root, const char *pattern, struct error *why);
/* Those that have a cgroup now, which may be empty, each once. From then on, the path watch `fd`
 * tells of new folders that can lead to others. The caller frees them. */
found_jobs finder_list_scheduled_jobs(struct finder *finder, int fd);
/* The scheduler that has cgroups on this node and can tell the node's name, or NULL. */
const struct scheduler *finder_find_scheduler(struct finder *finder);
/* Adds the folders that a scheduled job has now to those in `out`. */
void finder_locate(const struct finder *finder, const struct found_job *job, struct cgroup *out);
typedef bool pid_test(const void *context, pid_t pid);
/* Those that the pattern picks, and with any pattern the scheduled jobs that have no cgroup. One
 * that is still running comes again from time to time, unless `is_recorded` says so of its
 * processes. The caller frees them. */
found_jobs finder_list_plain_jobs(struct finder *finder, pid_test *is_recorded,
                                  const void *context);
/* The next such list is empty, and so may those of the next two seconds be. */
void finder_put_off_plain_jobs(struct finder *finder);
/* For struct job_namer. It only reads the finder, so a forked child can use it. */
void finder_name_job(const void *finder, pid_t pid, char id[JOB_ID_SIZE]);
void finder_close(struct finder *finder);

/* The root of a tree; or the processes of a cgroup but the scheduler's own, oldest first. The
 * caller frees `items`. */
pid_list found_job_list_processes(const struct found_job *job, const char *root);
/* False once its cgroup has been removed, even if there is another of that name. */
bool found_job_has_group(const struct found_job *job);
void found_jobs_free(found_jobs *jobs);
