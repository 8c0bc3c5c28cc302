/* NVIDIA's GPUs, each read by a thread of its own. */
#include <pthread.h>

#include "base/number.h"
#include "collect/gpu/cuda_order.h"
#include "collect/gpu/nvidia_reader.h"

struct nvidia {
    struct nvml nvml;
    char driver[GPU_TEXT_SIZE];
    gpu_list devices;
    ARRAY(struct nvidia_reader) readers; /* by device */
    pthread_mutex_t assigning;
    int generation; /* how often the job's GPUs have been chosen */
};

/* Again whenever a GPU answers late, since that can shift CUDA's numbers. */
static void assign_and_describe(struct nvidia *nvidia, const struct collect_env *env,
                                struct snapshot *out)
{
    gpu_list allowed = {0};
    EACH (gpu, nvidia->devices)
        if (!nvidia_is_forbidden(nvidia_device_of(*gpu)))
            *ARRAY_ADD(allowed) = *gpu;
    if (env->job)
        cuda_order_assign(allowed, env);
    free(allowed.items);
    bool has_any = !env->job;
    nvidia->generation++;
    for (size_t i = 0; i < nvidia->devices.count; i++) {
        struct gpu *gpu = nvidia->devices.items[i];
        json_t *described = gpu_describe(gpu, out);
        json_object_set_new(described, "key", json_sprintf("NVIDIA %zu", i));
        json_object_set_new(described, "generation", json_integer(nvidia->generation));
        if (nvidia_is_forbidden(nvidia_device_of(gpu)))
            json_object_del(described, "name"); /* which takes it off every level */
        has_any |= gpu->job_position >= 0;
    }
    if (!has_any)
        snapshot_note_unavailable(
            out, METRIC_JOB_GPU_UTILIZATION,
            REASON_WITH(NO_GPU, "no NVIDIA GPU is among those that CUDA_VISIBLE_DEVICES names"));
}

static bool probe_nvidia(const struct collect_env *env, struct error *why)
{
    struct nvml nvml;
    return collect_root_is_live(env, why) && nvml_load(&nvml, why);
}

static bool open_nvidia(void *state, struct tick *tick, struct error *why)
{
    struct nvidia *nvidia = state;
    if (!nvml_load(&nvidia->nvml, why) || !nvml_start(&nvidia->nvml, why) ||
        !nvidia_find_devices(&nvidia->nvml, &nvidia->devices, why))
        return false;
    if (NVML_CALL(&nvidia->nvml, driver_version, nvidia->driver, sizeof nvidia->driver) != NVML_OK)
        *nvidia->driver = '\0';
    pthread_mutex_init(&nvidia->assigning, NULL);
    assign_and_describe(nvidia, tick->env, tick->out);
    EACH (gpu, nvidia->devices)
        *ARRAY_ADD(nvidia->readers) =
            (struct nvidia_reader){.nvml = &nvidia->nvml, .device = nvidia_device_of(*gpu)};
    return true;
}

static void name_devices(void *state, const struct collect_env *env, string_list *names)
{
    const struct nvidia *nvidia = state;
    EACH (gpu, nvidia->devices)
        *ARRAY_ADD(*names) = gpu_part_name(*gpu, env);
}

static bool is_lost(int status)
{
    return status == NVML_LOST || status == NVML_NEEDS_RESET;
}

/* A GPU that has fallen off the bus often gives only "Unknown Error". */
static bool is_fault(int status)
{
    return status != NVML_OK && status != NVML_NOT_SUPPORTED && status != NVML_NO_PERMISSION &&
           status != NVML_NO_FUNCTION;
}

static bool has_instances(const struct nvidia_reader *reader)
{
    unsigned mode = 0, pending_mode;
    return NVML_CALL(reader->nvml, mig_mode, reader->device->handle, &mode, &pending_mode) ==
               NVML_OK &&
           mode == NVML_MIG_ON;
}

/* Returns a status that says that the GPU is lost, or else NVML_OK. */
static int read_load_and_memory(const struct nvidia_reader *reader)
{
    struct nvml_utilization load = {0};
    struct nvml_memory memory;
    int load_status = NVML_CALL(reader->nvml, utilization, reader->device->handle, &load);
    int memory_status = nvidia_read_memory(reader->nvml, reader->device->handle, &memory);
    if (is_lost(load_status) || is_lost(memory_status) ||
        (is_fault(load_status) && is_fault(memory_status)))
        return is_lost(load_status) ? load_status : memory_status;
    /* A board in MIG mode has no load, and its instances answer as if they were no device. */
    if (load.gpu_percent > 100 || (reader->device->gpu.is_instance && load_status != NVML_OK))
        load_status = NVML_NOT_SUPPORTED;
    if (nvidia_check(reader, METRIC_GPU_UTILIZATION, load_status)) {
        nvidia_put(reader, METRIC_GPU_UTILIZATION, load.gpu_percent);
        if (load.memory_percent <= 100)
            nvidia_put(reader, METRIC_GPU_MEMORY_BUSY, load.memory_percent);
    }
    if (memory_status == NVML_NO_PERMISSION && has_instances(reader))
        return NVML_OK; /* its instances have the memory */
    if (nvidia_check(reader, METRIC_GPU_MEMORY_USED, memory_status)) {
        nvidia_put(reader, METRIC_GPU_MEMORY_USED, (int64_t)(memory.used / KIB));
        nvidia_put(reader, METRIC_GPU_MEMORY_TOTAL, (int64_t)(memory.total / KIB));
    }
    return NVML_OK;
}

static bool holds_instance_of_job(const struct nvidia *nvidia, const struct nvidia_device *board)
{
    EACH (gpu, nvidia->devices)
        if (nvidia_device_of(*gpu)->board == board && (*gpu)->job_position >= 0)
            return true;
    return false;
}

static void look_for_late_answer(struct nvidia *nvidia, const struct nvidia_reader *reader)
{
    pthread_mutex_lock(&nvidia->assigning);
    if (nvidia_take_late_answer(reader->device))
        assign_and_describe(nvidia, reader->tick->env, reader->tick->out);
    pthread_mutex_unlock(&nvidia->assigning);
}

static bool sample_nvidia(void *state, struct tick *tick, struct error *why)
{
    struct nvidia *nvidia = state;
    struct nvidia_reader *reader = &nvidia->readers.items[tick->part];
    struct nvidia_device *device = reader->device;
    reader->tick = tick;
    if (device->unanswered)
        look_for_late_answer(nvidia, reader);
    if (device->unanswered && (!tick->env->job || tick->last))
        nvidia_put(reader, METRIC_GPU_UP, 0);
    if (device->unanswered)
        return error_set(why, "it did not answer in time");
    if (nvidia_is_forbidden(device))
        return true;
    int status = device->status == NVML_OK ? read_load_and_memory(reader) : device->status;
    gpu_put_info(&device->gpu, nvidia->driver, tick->out);
    nvidia_put(reader, METRIC_GPU_UP, status == NVML_OK);
    if (status != NVML_OK)
        return nvml_explain(reader->nvml, status, why);

    bool in_depth = gpu_is_of_interest(&device->gpu, tick->env);
    if (!device->board && (in_depth || holds_instance_of_job(nvidia, device))) {
        nvidia_read_totals(reader);
        nvidia_read_sensors(reader);
    }
    if (!in_depth)
        return true;
    if (device->board && tick->first) {
        error_set(why, "power and energy are its board's, at the system level");
        gpu_note_lack(&device->gpu, METRIC_GPU_POWER, why, tick);
    }
    bool has_pcie = nvidia_read_gpm(reader);
    nvidia_read_processes(reader);
    if (!has_pcie && !device->board)
        nvidia_read_pcie(reader);
    return true;
}

const struct collector nvidia_collector = {
    .name = "nvidia",
    .about = "NVIDIA GPUs, through NVML",
    .headline_metrics = METRICS(METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY_USED, METRIC_GPU_POWER,
                                METRIC_GPU_SM_ACTIVITY),
    .when_off = REASON_COLLECTOR_OFF,
    .when_slow = "keep the driver loaded with nvidia-persistenced",
    .may_block = true,
    .needs_span = true,
    .probe = probe_nvidia,
    .state_bytes = sizeof(struct nvidia),
    .open = open_nvidia,
    .name_parts = name_devices,
    .sample = sample_nvidia,
};
