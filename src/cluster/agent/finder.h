/* Finds the node's jobs: Slurm's by their cgroups, and others by the names of their commands. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "collect/proc_parse.h"
#include "profile/stack.h"

#define JOB_ID_SIZE STACK_JOB_SIZE

struct found_job {
    char id[JOB_ID_SIZE]; /* fit for a file's name */
    char *group;          /* the folder of a Slurm job's cgroup; NULL for other jobs */
    pid_t root;           /* the top of its tree; 0 for a Slurm job */
};

typedef ARRAY(struct found_job) found_jobs;

struct finder {
    const char *root;
    ARRAY(struct hierarchy) hierarchies; /* those that Slurm uses */
    bool has_pattern;
    regex_t pattern;
    int64_t boot_epoch_s;
    ARRAY(struct known_process) known; /* by pid */
    int64_t listed_ns;
};

/* `pattern` is a POSIX extended expression for a whole name, or "" for none. */
bool finder_open(struct finder *finder, const char *root, const char *pattern, struct error *why);
/* Adds the Slurm jobs that have a cgroup now, which may be empty, each once. */
void finder_list_slurm_jobs(struct finder *finder, found_jobs *out);
/* Adds jobs that the pattern picks. One that is still running comes again from time to time. */
void finder_list_trees(struct finder *finder, found_jobs *out);
/* For struct job_namer. It only reads the finder, so a forked child can use it. */
void finder_name_job(const void *finder, pid_t pid, char id[JOB_ID_SIZE]);
void finder_close(struct finder *finder);

/* The processes of a Slurm job's cgroup but Slurm's own, oldest first. The caller frees `items`. */
pid_list finder_list_members(const char *root, const char *group);
void found_jobs_free(found_jobs *jobs);
