/* What Slurm's environment says about the job that we run in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/json.h"
#include "collect/proc_parse.h"

#define SLURM_ID_SIZE 48

struct slurm_job {
    char *const *variables;         /* that it was read from; may be NULL */
    char id[SLURM_ID_SIZE];         /* the raw id; "" outside a job */
    char array_task[SLURM_ID_SIZE]; /* as in "8_3"; "" outside an array */
    const char *name;               /* may be NULL */
    const char *node;               /* as Slurm names it; may be NULL */
    int64_t restart_count;
    int64_t cpus, memory_bytes; /* granted on this node; 0 if unknown */
    pid_t task;                 /* the script or step task that we descend from; 0 if unknown */
    bool in_step;               /* under srun */
    bool in_later_task;         /* one of a step's tasks, but not its first */
    bool in_later_local_task;   /* nor the first on this node */
};

void slurm_job_from_environment(struct slurm_job *out);
/* The same for another process. Its NAME=VALUE strings end with NULL, and must outlive `job`. */
void slurm_job_from_variables(struct slurm_job *job, char *const *variables);
/* NULL if it is not set. */
const char *slurm_job_variable(const struct slurm_job *job, const char *name);
/* The process whose end is the job's or the step's end: Slurm's task if we descend from it (we may
 * be it), else our parent; or 0 if that has ended. */
pid_t slurm_job_script(const struct slurm_job *job);
/* Slurm's daemon sits in some of a job's groups, and is not the job. */
bool slurm_is_step_daemon(const char *root, pid_t pid, const struct proc_stat *stat);
/* The other tasks of our step on this node. The caller frees `items`. */
pid_list slurm_list_fellow_tasks(const struct slurm_job *job);
/* A new object, for the recording's metadata. */
json_t *slurm_job_describe(const struct slurm_job *job);
