#include "cluster/agent/jobs.h"

#include <string.h>

#include "base/clock.h"

/* Under a second, so that a tick's jitter skips no search. */
#define SEARCH_PAUSE_NS (900 * NS_PER_MS)
/* For all the new jobs of a tick. A later answer still gives their users, but not their limits. */
#define PATIENCE_NS (50 * NS_PER_MS)

/* A tree keeps the id that it was found under, even if it changes its name. */
static bool is_running(const struct jobs *jobs, const struct found_job *found)
{
    EACH (job, jobs->running)
        if (strcmp((*job)->found.id, found->id) == 0 ||
            (found->root && sampler_has_process((*job)->sampler, found->root)))
            return true;
    return false;
}

static void add_new_jobs(struct jobs *jobs)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns - jobs->searched_ns < SEARCH_PAUSE_NS)
        return;
    jobs->searched_ns = now_ns;
    found_jobs all = {0};
    finder_list_slurm_jobs(jobs->finder, &all);
    finder_list_trees(jobs->finder, &all);
    jobs->is_full &= jobs->running.count > JOBS_MAX / 2;
    EACH (found, all) {
        if (is_running(jobs, found))
            continue;
        if (jobs->running.count == JOBS_MAX) {
            if (!jobs->is_full)
                jobs->say("more than %d jobs are running; the rest wait to be recorded", JOBS_MAX);
            jobs->is_full = true;
            break;
        }
        struct agent_job *job = agent_job_open(found, jobs->node, jobs->host, now_ns + PATIENCE_NS);
        if (job)
            *ARRAY_ADD(jobs->running) = job;
    }
    found_jobs_free(&all);
}

void jobs_sample(struct jobs *jobs, const struct sampler *node)
{
    add_new_jobs(jobs);
    gpu_series_update(&jobs->gpu_series, sampler_snapshot(node));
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
