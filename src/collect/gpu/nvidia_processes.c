/* The memory and load of each process on a device. A job's recording has only its own. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "collect/gpu/nvidia_reader.h"
#include "collect/job_target.h"
#include "kernel/proc_parse.h"

#define MAX_LISTED 1024
#define MAX_SAMPLES 4096
/* With a series of their own, over a job's whole recording. The job's sums have the rest too. */
#define MAX_NAMED 256
/* The driver samples processes once a second at worst, and says nothing of idle ones. */
#define LOAD_HOLDS_NS (1100 * NS_PER_MS)
#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCU

struct gpu_process {
    unsigned pid;
    char pid_text[12], command[PROC_NAME_SIZE];
    bool is_listed, is_recorded, is_named;
    int64_t memory_bytes; /* -1 if the driver does not say */
    int64_t percent;
};

struct nvidia_processes {
    ARRAY(struct gpu_process) of;
    size_t named;
    bool pids_are_ours, saw_any;
    unsigned long long latest_us;
    int64_t load_seen_ns;
    int load_status;
    /* Twice the room that we offer: driver 535.54 wrote longer entries. */
    struct nvml_process listed[2 * MAX_LISTED];
    struct nvml_process_use samples[MAX_SAMPLES];
};

static struct nvidia_processes *start(void)
{
    struct nvidia_processes *processes = alloc_zeroed(1, sizeof *processes);
    struct stat own;
    processes->pids_are_ours =
        stat("/proc/self/ns/pid", &own) != 0 || own.st_ino == FIRST_PID_NAMESPACE_INODE;
    processes->latest_us = (unsigned long long)(clock_read_ns(CLOCK_REALTIME) / NS_PER_US);
    return processes;
}

static struct gpu_process *find_or_add(const struct nvidia_reader *reader, unsigned pid)
{
    struct nvidia_processes *processes = reader->processes;
    EACH (entry, processes->of)
        if (entry->pid == pid)
            return entry;
    struct gpu_process *entry = ARRAY_ADD(processes->of);
    struct proc_stat stat = {0};
    const struct collect_env *env = reader->tick->env;
    *entry = (struct gpu_process){.pid = pid,
                                  .memory_bytes = -1,
                                  .is_recorded =
                                      !env->job || job_has_member(env->job, env->root, (pid_t)pid)};
    snprintf(entry->pid_text, sizeof entry->pid_text, "%u", pid);
    if (entry->is_recorded && proc_stat_read(env->root, (pid_t)pid, &stat))
        memcpy(entry->command, stat.name, sizeof entry->command);
    entry->is_named = !env->job || (entry->is_recorded && processes->named++ < MAX_NAMED);
    processes->pids_are_ours |= entry->is_recorded;
    return entry;
}

/* One process can be in several lists, with the same memory. */
static int add_list(const struct nvidia_reader *reader,
                    int (*list)(nvml_handle, unsigned *, struct nvml_process *))
{
    unsigned count = MAX_LISTED;
    int status =
        list ? list(reader->device->handle, &count, reader->processes->listed) : NVML_NO_FUNCTION;
    for (unsigned i = 0; status == NVML_OK && i < count && i < MAX_LISTED; i++) {
        const struct nvml_process *process = &reader->processes->listed[i];
        struct gpu_process *entry = find_or_add(reader, process->pid);
        entry->is_listed = true;
        if (process->memory_bytes <= LLONG_MAX)
            entry->memory_bytes = max64(entry->memory_bytes, (int64_t)process->memory_bytes);
    }
    return status;
}

/* Returns NVML's status, and whether any process is to be recorded. */
static int refresh_list(const struct nvidia_reader *reader, bool *has_any)
{
    struct nvidia_processes *processes = reader->processes;
    EACH (entry, processes->of) {
        entry->is_listed = false;
        entry->memory_bytes = -1;
    }
    int status = add_list(reader, reader->nvml->compute_processes);
    add_list(reader, reader->nvml->mps_processes);
    add_list(reader, reader->nvml->graphics_processes);
    ARRAY_KEEP(entry, processes->of, entry->is_listed);
    EACH (entry, processes->of)
        *has_any |= entry->is_recorded;
    return status;
}

static int refresh_loads(const struct nvidia_reader *reader)
{
    struct nvidia_processes *processes = reader->processes;
    unsigned count = MAX_SAMPLES;
    int status = NVML_CALL(reader->nvml, process_use, reader->device->handle, processes->samples,
                           &count, processes->latest_us);
    if (status != NVML_OK && status != NVML_NOT_FOUND)
        return status;
    count = status == NVML_OK && count <= MAX_SAMPLES ? count : 0;
    if (count)
        processes->load_seen_ns = reader->tick->now_ns;
    else if (reader->tick->now_ns - processes->load_seen_ns < LOAD_HOLDS_NS)
        return NVML_OK;
    EACH (entry, processes->of) {
        int64_t sum = 0, samples = 0;
        for (const struct nvml_process_use *use = processes->samples;
             use < processes->samples + count; use++) {
            processes->latest_us =
                use->time_us > processes->latest_us ? use->time_us : processes->latest_us;
            if (use->pid == entry->pid && use->sm_percent <= 100) {
                sum += use->sm_percent;
                samples++;
            }
        }
        entry->percent = samples ? (sum + samples / 2) / samples : 0;
    }
    return NVML_OK;
}

static void put_processes(const struct nvidia_reader *reader, bool has_loads)
{
    int64_t memory_bytes = 0, percent = 0;
    bool has_memory = true;
    EACH (entry, reader->processes->of) {
        if (!entry->is_recorded)
            continue;
        const char *const *labels =
            GPU_LABELS_AND(&reader->device->gpu, "pid", entry->pid_text, "command", entry->command);
        if (entry->is_named && entry->memory_bytes >= 0)
            snapshot_put(reader->tick->out, METRIC_GPU_PROCESS_MEMORY, labels,
                         entry->memory_bytes / KIB);
        if (entry->is_named && has_loads)
            snapshot_put(reader->tick->out, METRIC_GPU_PROCESS_UTILIZATION, labels, entry->percent);
        has_memory &= entry->memory_bytes >= 0;
        memory_bytes += entry->memory_bytes;
        percent += entry->percent;
    }
    if (!reader->tick->env->job)
        return;
    if (nvidia_check(reader, METRIC_JOB_GPU_MEMORY, has_memory ? NVML_OK : NVML_NOT_SUPPORTED))
        nvidia_put(reader, METRIC_JOB_GPU_MEMORY, memory_bytes / KIB);
    if (has_loads)
        nvidia_put(reader, METRIC_JOB_GPU_UTILIZATION, min64(percent, 100));
}

static void note_foreign_pids(const struct nvidia_reader *reader)
{
    struct error why;
    error_set(&why, "none of its processes is known as the job's; in a container, the driver may "
                    "number them as the host does");
    error_advise(&why, "share the host's process ids with the container (docker --pid=host)");
    gpu_note_lack(&reader->device->gpu, METRIC_JOB_GPU_MEMORY, &why, reader->tick);
}

void nvidia_read_processes(struct nvidia_reader *reader)
{
    if (!reader->processes)
        reader->processes = start();
    struct nvidia_processes *processes = reader->processes;
    bool has_any = false;
    if (!nvidia_check(reader, METRIC_GPU_PROCESS_MEMORY, refresh_list(reader, &has_any)))
        return;
    /* In a container, older drivers give the host's pids. One match shows that this one does not.
     */
    processes->saw_any |= processes->of.count > 0;
    if (!processes->pids_are_ours) {
        if (reader->tick->last && processes->saw_any)
            note_foreign_pids(reader);
        return;
    }
    if (reader->device->gpu.is_instance)
        processes->load_status = NVML_NOT_SUPPORTED;
    else if (has_any || reader->tick->first)
        processes->load_status = refresh_loads(reader);
    put_processes(reader,
                  nvidia_check(reader, METRIC_GPU_PROCESS_UTILIZATION, processes->load_status));
}
