#include "collect/slurm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "collect/proc_parse.h"

/* -1 if unset. Reads the leading number of "2(x4)" too. */
static int64_t number_in(const char *name)
{
    const char *value = getenv(name);
    size_t digits = value ? strspn(value, "0123456789") : 0;
    return digits && digits <= 10 ? strtoll(value, NULL, 10) : -1;
}

/* In a step, SLURM_CPUS_ON_NODE is the step's share. */
static int64_t granted_cpus(bool in_step)
{
    const char *per_node = getenv("SLURM_JOB_CPUS_PER_NODE");
    if (in_step)
        return per_node && !strchr(per_node, ',') ? number_in("SLURM_JOB_CPUS_PER_NODE") : 0;
    return number_in("SLURM_CPUS_ON_NODE");
}

void slurm_job_from_environment(struct slurm_job *out)
{
    *out = (struct slurm_job){0};
    int64_t id = number_in(getenv("SLURM_JOB_ID") ? "SLURM_JOB_ID" : "SLURM_JOBID");
    if (id < 0)
        return;
    snprintf(out->id, sizeof out->id, "%" PRId64, id);
    int64_t array = number_in("SLURM_ARRAY_JOB_ID"), task = number_in("SLURM_ARRAY_TASK_ID");
    if (array >= 0 && task >= 0)
        snprintf(out->array_task, sizeof out->array_task, "%" PRId64 "_%" PRId64, array, task);
    out->name = getenv("SLURM_JOB_NAME");
    out->restart_count = at_least_zero(number_in("SLURM_RESTART_COUNT"));
    out->task = (pid_t)at_least_zero(number_in("SLURM_TASK_PID"));
    out->in_step = number_in("SLURM_STEP_ID") >= 0;
    out->in_later_task = out->in_step && number_in("SLURM_PROCID") > 0;
    out->cpus = min64(at_least_zero(granted_cpus(out->in_step)), UINT16_MAX);

    int64_t megabytes = number_in("SLURM_MEM_PER_NODE");
    if (megabytes < 0)
        megabytes = number_in("SLURM_MEM_PER_CPU") * out->cpus;
    out->memory_bytes = min64(at_least_zero(megabytes), UINT32_MAX) * MIB;
}

/* In a container, the variable's pid is from another namespace, so it needs checking. */
pid_t slurm_job_script(const struct slurm_job *job)
{
    struct proc_stat stat;
    for (pid_t pid = getpid(); pid > 0 && proc_stat_read("", pid, &stat); pid = stat.parent)
        if (pid == job->task)
            return pid;
    /* After `(jobstats &)` we are an orphan, but still in the script's session. */
    pid_t session = getsid(0);
    if (job->task && getsid(job->task) == session)
        return job->task;
    return session == getpid() || getsid(getppid()) == session ? getppid() : 0;
}

json_t *slurm_job_describe(const struct slurm_job *job)
{
    return json_pack("{s:s, s:s?, s:o, s:I}", "job_id", job->id, "array_task",
                     *job->array_task ? job->array_task : NULL, "job_name",
                     json_printable(job->name), "restart_count", (json_int_t)job->restart_count);
}
