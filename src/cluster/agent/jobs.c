#include "cluster/agent/jobs.h"

#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/number.h"

/* Under a second, so that a tick's jitter skips no search. */
#define SEARCH_PAUSE_NS (900 * NS_PER_MS)
/* For all the new jobs of a tick. A later answer still gives their users, but not their limits. */
#define LOOKUP_WAIT_NS (50 * NS_PER_MS)

#define COMPLAINT_PAUSE_NS (3600 * NS_PER_SECOND)
/* Those of a job's levels, and its file. The rest are for the node. */
#define DESCRIPTORS_PER_JOB 48
#define DESCRIPTORS_OF_NODE 256

/* A tree keeps the id that it was found under, even if it changes its name. */
static bool is_running(const struct jobs *jobs, const struct found_job *found)
{
    EACH (job, jobs->running)
        if (strcmp((*job)->found.id, found->id) == 0 ||
            (found->root && sampler_has_process((*job)->sampler, found->root)))
            return true;
    return false;
}

/* Any user can start many trees, which must leave room for scheduled jobs. */
static bool has_room(struct jobs *jobs, const struct found_job *found)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t usable = limit.rlim_cur > INT32_MAX ? INT32_MAX : (int64_t)limit.rlim_cur;
    int64_t most =
        min64(at_least_zero(usable - DESCRIPTORS_OF_NODE) / DESCRIPTORS_PER_JOB, JOBS_MAX);
    int64_t all = (int64_t)jobs->running.count, trees = 0;
    EACH (job, jobs->running)
        trees += !(*job)->found.group;
    if (all < most && (found->group || trees < most / 2))
        return true;
    if (clock_now_ns() >= jobs->next_complaint_ns) {
        jobs->next_complaint_ns = clock_now_ns() + COMPLAINT_PAUSE_NS;
        jobs->say("job %s is not recorded for now: there is room for %d jobs, half of them outside "
                  "Slurm%s",
                  found->id, (int)most,
                  most < JOBS_MAX ? "; a higher `ulimit -Hn` gives more" : "");
    }
    return false;
}

/* A shell can start one job, and then become another. */
static pid_list list_trees(const struct jobs *jobs)
{
    pid_list roots = {0};
    EACH (job, jobs->running)
        if ((*job)->found.root)
            *ARRAY_ADD(roots) = (*job)->found.root;
    return roots;
}

static void add_new_jobs(struct jobs *jobs)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns - jobs->searched_ns < SEARCH_PAUSE_NS)
        return;
    jobs->searched_ns = now_ns;
    found_jobs all = finder_list_jobs(jobs->finder);
    EACH (found, all) {
        if (is_running(jobs, found) || !has_room(jobs, found))
            continue;
        struct agent_job *job =
            agent_job_open(found, jobs->node, jobs->host, now_ns + LOOKUP_WAIT_NS);
        if (!job)
            continue;
        if (found->root)
            job->setup.job.monitor.excluded = list_trees(jobs);
        *ARRAY_ADD(jobs->running) = job;
    }
    found_jobs_free(&all);
}

void jobs_sample(struct jobs *jobs, const struct tick *node)
{
    add_new_jobs(jobs);
    gpu_series_update(&jobs->gpu_series, node->out);
    size_t kept = 0;
    EACH (job, jobs->running) {
        agent_job_sample(*job, node, &jobs->gpu_series, jobs->folder);
        if ((*job)->has_ended)
            agent_job_close(*job, jobs->folder);
        else
            jobs->running.items[kept++] = *job;
    }
    jobs->running.count = kept;
}

bool jobs_rotate(struct jobs *jobs, int64_t opened_before_ns)
{
    bool any = false;
    EACH (job, jobs->running) {
        if ((*job)->file->opened_ns < opened_before_ns) {
            agent_job_rotate(*job, jobs->folder);
            any = true;
        }
    }
    return any;
}

void jobs_detach(struct jobs *jobs)
{
    EACH (job, jobs->running)
        agent_job_detach(*job, jobs->folder);
    free(jobs->gpu_series.ids.items);
    jobs->gpu_series = (struct gpu_series){0};
}

void jobs_close(struct jobs *jobs)
{
    EACH (job, jobs->running)
        agent_job_close(*job, jobs->folder);
    free(jobs->running.items);
    free(jobs->gpu_series.ids.items);
}
