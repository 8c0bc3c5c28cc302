#include "collect/slurm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "collect/proc_parse.h"

const char *slurm_job_variable(const struct slurm_job *job, const char *name)
{
    for (char *const *entry = job->variables; entry && *entry; entry++) {
        struct text rest = text_of(*entry);
        if (text_skip_prefix(&rest, name) && text_skip_prefix(&rest, "="))
            return rest.start;
    }
    return NULL;
}

/* -1 if unset. Reads the leading number of "2(x4)" too. */
static int64_t number_in(const struct slurm_job *job, const char *name)
{
    const char *value = slurm_job_variable(job, name);
    size_t digits = value ? strspn(value, "0123456789") : 0;
    return digits && digits <= 10 ? strtoll(value, NULL, 10) : -1;
}

/* In a step, SLURM_CPUS_ON_NODE is the step's share. */
static int64_t granted_cpus(const struct slurm_job *job)
{
    const char *per_node = slurm_job_variable(job, "SLURM_JOB_CPUS_PER_NODE");
    if (job->in_step)
        return per_node && !strchr(per_node, ',') ? number_in(job, "SLURM_JOB_CPUS_PER_NODE") : 0;
    return number_in(job, "SLURM_CPUS_ON_NODE");
}

void slurm_job_from_variables(struct slurm_job *job, char *const *variables)
{
    *job = (struct slurm_job){.variables = variables};
    int64_t id =
        number_in(job, slurm_job_variable(job, "SLURM_JOB_ID") ? "SLURM_JOB_ID" : "SLURM_JOBID");
    if (id < 0)
        return;
    snprintf(job->id, sizeof job->id, "%" PRId64, id);
    int64_t array = number_in(job, "SLURM_ARRAY_JOB_ID"),
            task = number_in(job, "SLURM_ARRAY_TASK_ID");
    if (array >= 0 && task >= 0)
        snprintf(job->array_task, sizeof job->array_task, "%" PRId64 "_%" PRId64, array, task);
    job->name = slurm_job_variable(job, "SLURM_JOB_NAME");
    job->node = slurm_job_variable(job, "SLURMD_NODENAME");
    job->restart_count = at_least_zero(number_in(job, "SLURM_RESTART_COUNT"));
    job->task = (pid_t)at_least_zero(number_in(job, "SLURM_TASK_PID"));
    job->in_step = number_in(job, "SLURM_STEP_ID") >= 0;
    job->in_later_task = job->in_step && number_in(job, "SLURM_PROCID") > 0;
    job->in_later_local_task = job->in_step && number_in(job, "SLURM_LOCALID") > 0;
    job->cpus = min64(at_least_zero(granted_cpus(job)), UINT16_MAX);

    int64_t megabytes = number_in(job, "SLURM_MEM_PER_NODE");
    if (megabytes < 0)
        megabytes = number_in(job, "SLURM_MEM_PER_CPU") * job->cpus;
    job->memory_bytes = min64(at_least_zero(megabytes), UINT32_MAX) * MIB;
}

void slurm_job_from_environment(struct slurm_job *out)
{
    slurm_job_from_variables(out, environ);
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

/* Any program can take its name. */
bool slurm_is_step_daemon(const char *root, pid_t pid, const struct proc_stat *stat)
{
    if (strcmp(stat->name, "slurmstepd") != 0)
        return false;
    struct buffer status = {0};
    int64_t uid = 0;
    if (file_read(&status, "%s/proc/%d/status", root, pid))
        text_keyed_integer(buffer_text(&status), "Uid", &uid);
    buffer_free(&status);
    return uid == 0;
}

/* They are the other children of slurmstepd, and each finds its own pid in its environment. */
pid_list slurm_list_fellow_tasks(const struct slurm_job *job)
{
    pid_list tasks = {0};
    struct proc_stat ours, theirs;
    if (!proc_stat_read("", job->task, &ours))
        return tasks;
    string_list names = file_list("[1-9]*", "/proc");
    EACH (name, names) {
        pid_t pid = (pid_t)strtol(*name, NULL, 10);
        if (pid == job->task || !proc_stat_read("", pid, &theirs) || theirs.parent != ours.parent)
            continue;
        char *own_pid = proc_read_variable("", pid, "SLURM_TASK_PID");
        if (own_pid && strcmp(own_pid, *name) == 0)
            *ARRAY_ADD(tasks) = pid;
        free(own_pid);
    }
    string_list_free(&names);
    return tasks;
}

static json_t *count_or_null(int64_t count)
{
    return count > 0 ? json_integer(count) : json_null();
}

/* Slurm gives a job's end from 23.02 on, and a year ahead where there is no limit. */
static json_t *describe_request(const struct slurm_job *job)
{
    const int64_t unlimited_s = INT64_C(364) * 86400;
    int64_t start = number_in(job, "SLURM_JOB_START_TIME"),
            limit_s = number_in(job, "SLURM_JOB_END_TIME") - start;
    return json_pack("{s:o, s:o, s:o, s:o, s:b}", "nodes",
                     count_or_null(number_in(job, "SLURM_JOB_NUM_NODES")), "tasks",
                     count_or_null(number_in(job, "SLURM_NTASKS")), "cpus_per_task",
                     count_or_null(number_in(job, "SLURM_CPUS_PER_TASK")), "time_limit_seconds",
                     count_or_null(start > 0 && limit_s < unlimited_s ? limit_s : 0),
                     "memory_is_per_cpu", number_in(job, "SLURM_MEM_PER_CPU") > 0);
}

json_t *slurm_job_describe(const struct slurm_job *job)
{
    return json_pack(
        "{s:s, s:s?, s:o, s:I, s:o, s:o, s:o}", "job_id", job->id, "array_task",
        *job->array_task ? job->array_task : NULL, "job_name", json_printable(job->name),
        "restart_count", (json_int_t)job->restart_count, "node", json_printable(job->node),
        "request", describe_request(job), "step_tasks",
        count_or_null(job->in_step ? number_in(job, slurm_job_variable(job, "SLURM_STEP_NUM_TASKS")
                                                        ? "SLURM_STEP_NUM_TASKS"
                                                        : "SLURM_NTASKS")
                                   : 0));
}
