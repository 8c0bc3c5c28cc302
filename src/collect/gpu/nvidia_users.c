/* The memory and load of each process on a device. A job's recording has only its own. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/gpu/nvidia_probe.h"
#include "collect/job_target.h"
#include "kernel/proc_parse.h"

#define MAX_LISTED 1024
#define MAX_SAMPLES 4096
/* With a series of their own, over a job's whole recording. The job's sums have the rest too. */
#define MAX_NAMED 256
/* The driver samples processes once a second at worst, and says nothing of idle ones. */
#define LOAD_HOLDS_NS (1100 * NS_PER_MS)
#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCU

struct user {
    unsigned pid;
    char pid_text[12], command[PROC_NAME_SIZE];
    bool is_listed, is_recorded, is_named;
    int64_t memory_bytes; /* -1 if the driver does not say */
    int64_t percent;
};

struct nvidia_users {
    ARRAY(struct user) of;
    size_t named;
    bool pids_are_ours, saw_any;
    unsigned long long latest_us;
    int64_t load_seen_ns;
    int load_status;
    /* Twice the room that we offer: driver 535.54 wrote longer entries. */
    struct nvml_process listed[2 * MAX_LISTED];
    struct nvml_process_use samples[MAX_SAMPLES];
};

static struct nvidia_users *start(void)
{
    struct nvidia_users *users = alloc_zeroed(1, sizeof *users);
    struct stat own;
    users->pids_are_ours =
        stat("/proc/self/ns/pid", &own) != 0 || own.st_ino == FIRST_PID_NAMESPACE_INODE;
    users->latest_us = (unsigned long long)(clock_read_ns(CLOCK_REALTIME) / NS_PER_US);
    return users;
}

static struct user *find_or_add(const struct nvidia_probe *probe, unsigned pid)
{
    struct nvidia_users *users = probe->users;
    EACH (user, users->of)
        if (user->pid == pid)
            return user;
    struct user *user = ARRAY_ADD(users->of);
    struct proc_stat stat = {0};
    bool has_job = probe->env->job;
    *user = (struct user){
        .pid = pid,
        .memory_bytes = -1,
        .is_recorded = !has_job || job_has_member(probe->env->job, probe->env->root, (pid_t)pid)};
    snprintf(user->pid_text, sizeof user->pid_text, "%u", pid);
    if (user->is_recorded && proc_stat_read(probe->env->root, (pid_t)pid, &stat))
        memcpy(user->command, stat.name, sizeof user->command);
    user->is_named = !has_job || (user->is_recorded && users->named++ < MAX_NAMED);
    users->pids_are_ours |= user->is_recorded;
    return user;
}

/* One process can be in several lists, with the same memory. */
static int add_list(const struct nvidia_probe *probe,
                    int (*list)(nvml_handle, unsigned *, struct nvml_process *))
{
    unsigned count = MAX_LISTED;
    int status =
        list ? list(probe->device->handle, &count, probe->users->listed) : NVML_NO_FUNCTION;
    for (unsigned i = 0; status == NVML_OK && i < count && i < MAX_LISTED; i++) {
        const struct nvml_process *process = &probe->users->listed[i];
        struct user *user = find_or_add(probe, process->pid);
        user->is_listed = true;
        if (process->memory_bytes <= LLONG_MAX)
            user->memory_bytes = max64(user->memory_bytes, (int64_t)process->memory_bytes);
    }
    return status;
}

/* Returns NVML's status, and whether any process is to be recorded. */
static int refresh_list(const struct nvidia_probe *probe, bool *has_any)
{
    struct nvidia_users *users = probe->users;
    EACH (user, users->of) {
        user->is_listed = false;
        user->memory_bytes = -1;
    }
    int status = add_list(probe, probe->nvml->compute_processes);
    add_list(probe, probe->nvml->mps_processes);
    add_list(probe, probe->nvml->graphics_processes);
    size_t kept = 0;
    EACH (user, users->of) {
        if (user->is_listed) {
            *has_any |= user->is_recorded;
            users->of.items[kept++] = *user;
        }
    }
    users->of.count = kept;
    return status;
}

static int refresh_loads(const struct nvidia_probe *probe)
{
    struct nvidia_users *users = probe->users;
    unsigned count = MAX_SAMPLES;
    int status = NVML_CALL(probe->nvml, process_use, probe->device->handle, users->samples, &count,
                           users->latest_us);
    if (status != NVML_OK && status != NVML_NOT_FOUND)
        return status;
    count = status == NVML_OK && count <= MAX_SAMPLES ? count : 0;
    if (count)
        users->load_seen_ns = probe->tick->now_ns;
    else if (probe->tick->now_ns - users->load_seen_ns < LOAD_HOLDS_NS)
        return NVML_OK;
    EACH (user, users->of) {
        int64_t sum = 0, samples = 0;
        for (const struct nvml_process_use *use = users->samples; use < users->samples + count;
             use++) {
            users->latest_us = use->time_us > users->latest_us ? use->time_us : users->latest_us;
            if (use->pid == user->pid && use->sm_percent <= 100) {
                sum += use->sm_percent;
                samples++;
            }
        }
        user->percent = samples ? (sum + samples / 2) / samples : 0;
    }
    return NVML_OK;
}

static void put_users(const struct nvidia_probe *probe, bool has_loads)
{
    int64_t memory_bytes = 0, percent = 0;
    bool has_memory = true;
    EACH (user, probe->users->of) {
        if (!user->is_recorded)
            continue;
        const char *const *labels =
            GPU_LABELS_AND(&probe->device->gpu, "pid", user->pid_text, "command", user->command);
        if (user->is_named && user->memory_bytes >= 0)
            snapshot_put(probe->tick->out, METRIC_GPU_PROCESS_MEMORY, labels,
                         user->memory_bytes / KIB);
        if (user->is_named && has_loads)
            snapshot_put(probe->tick->out, METRIC_GPU_PROCESS_UTILIZATION, labels, user->percent);
        has_memory &= user->memory_bytes >= 0;
        memory_bytes += user->memory_bytes;
        percent += user->percent;
    }
    if (!probe->env->job)
        return;
    if (nvidia_check(probe, METRIC_JOB_GPU_MEMORY, has_memory ? NVML_OK : NVML_NOT_SUPPORTED))
        nvidia_put(probe, METRIC_JOB_GPU_MEMORY, memory_bytes / KIB);
    if (has_loads)
        nvidia_put(probe, METRIC_JOB_GPU_UTILIZATION, min64(percent, 100));
}

static void note_foreign_pids(const struct nvidia_probe *probe)
{
    struct error why;
    error_set(&why, "none of its processes is known as the job's; in a container, the driver may "
                    "number them as the host does");
    error_advise(&why, "share the host's process ids with the container (docker --pid=host)");
    gpu_note_lack(&probe->device->gpu, probe->env, METRIC_JOB_GPU_MEMORY, &why, probe->tick->out);
}

void nvidia_read_users(struct nvidia_probe *probe)
{
    if (!probe->users)
        probe->users = start();
    struct nvidia_users *users = probe->users;
    bool has_any = false;
    if (!nvidia_check(probe, METRIC_GPU_PROCESS_MEMORY, refresh_list(probe, &has_any)))
        return;
    /* In a container, older drivers give the host's pids. One match shows that this one does not.
     */
    users->saw_any |= users->of.count > 0;
    if (!users->pids_are_ours) {
        if (probe->tick->last && users->saw_any)
            note_foreign_pids(probe);
        return;
    }
    if (probe->device->gpu.is_instance)
        users->load_status = NVML_NOT_SUPPORTED;
    else if (has_any || probe->tick->first)
        users->load_status = refresh_loads(probe);
    put_users(probe, nvidia_check(probe, METRIC_GPU_PROCESS_UTILIZATION, users->load_status));
}
