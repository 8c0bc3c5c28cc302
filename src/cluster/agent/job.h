/* One job that the agent records, in files of its own. */
#pragma once

#include "cluster/agent/folder.h"
#include "cluster/agent/job_gpus.h"
#include "cluster/agent/owner_lookup.h"
#include "scheduler/finder.h"

struct agent_job {
    struct found_job found;
    struct sampler_setup setup;
    struct sampler *sampler;
    struct job_gpus gpus;
    struct segment *file; /* NULL until the next sample starts one */
    json_int_t instance;  /* its cgroup's inode, which is another after a requeue; 0 for a tree */
    bool has_ended;

    struct owner_lookup *asking, *answered; /* either may be NULL */
    int64_t opened_ns, next_lookup_ns;
};

/* It takes the root, the interval and the settings from `node`. It goes on from `saved`, unless
 * that is NULL or of another attempt. NULL if the job has no process. It may wait for its owner's
 * name until `deadline_ns`. */
struct agent_job *agent_job_open(const struct found_job *found, const struct collect_env *node,
                                 const char *host, const json_t *saved, int64_t deadline_ns);
/* Call after the node's sample. Close the job if it `has_ended` then. */
void agent_job_sample(struct agent_job *job, const struct tick *node,
                      const struct gpu_series *gpu_series, struct folder *folder);
/* A new object for a later agent. Call it after a sample. */
json_t *agent_job_save(const struct agent_job *job);
/* Finds the tree that such an object is of. False if it has ended, or is of a scheduled job. */
bool agent_job_find_saved_tree(const json_t *saved, const char *root, struct found_job *out);
/* The latest sample ends the file, and starts the next. */
void agent_job_rotate(struct agent_job *job, struct folder *folder);
/* Finishes the file, since the node's sampler is about to be closed. */
void agent_job_detach(struct agent_job *job, struct folder *folder);
void agent_job_close(struct agent_job *job, struct folder *folder);
