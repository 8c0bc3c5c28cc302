/* NVIDIA's GPUs, each read by a thread of its own. */
#include "base/number.h"
#include "collect/gpu/cuda_order.h"
#include "collect/gpu/nvidia_probe.h"

struct nvidia {
    struct nvml nvml;
    char driver[GPU_TEXT_SIZE];
    gpu_list devices;
    struct nvidia_probe *probes; /* by device */
};

static bool probe_nvidia(const struct collect_env *env, struct error *why)
{
    struct nvml nvml;
    return collect_root_is_live(env, why) && nvml_load(&nvml, why);
}

static void *open_nvidia(const struct collect_env *env, struct snapshot *out, struct error *why)
{
    struct nvidia *nvidia = alloc_zeroed(1, sizeof *nvidia);
    if (!nvml_load(&nvidia->nvml, why) || !nvml_start(&nvidia->nvml, why) ||
        !nvidia_find_devices(&nvidia->nvml, &nvidia->devices, why)) {
        free(nvidia);
        return NULL;
    }
    if (NVML_CALL(&nvidia->nvml, driver_version, nvidia->driver, sizeof nvidia->driver) != NVML_OK)
        *nvidia->driver = '\0';
    if (env->mode != JOB_NONE)
        cuda_order_assign(nvidia->devices, env);
    nvidia->probes = alloc_zeroed(nvidia->devices.count, sizeof *nvidia->probes);
    for (size_t i = 0; i < nvidia->devices.count; i++) {
        nvidia->probes[i] =
            (struct nvidia_probe){.nvml = &nvidia->nvml,
                                  .env = env,
                                  .device = nvidia_device_of(nvidia->devices.items[i])};
        gpu_describe(nvidia->devices.items[i], out);
    }
    return nvidia;
}

static void name_devices(void *state, string_list *names)
{
    const struct nvidia *nvidia = state;
    EACH (gpu, nvidia->devices)
        *ARRAY_ADD(*names) = gpu_part_name(*gpu, nvidia->probes->env);
}

static bool is_lost(int status)
{
    return status == NVML_LOST || status == NVML_NEEDS_RESET;
}

/* Returns a status that says that the GPU is lost, or else NVML_OK. */
static int read_load_and_memory(const struct nvidia_probe *probe)
{
    struct nvml_utilization load = {0};
    struct nvml_memory memory;
    int load_status = NVML_CALL(probe->nvml, utilization, probe->device->handle, &load);
    int memory_status = nvidia_read_memory(probe->nvml, probe->device->handle, &memory);
    if (is_lost(load_status) || is_lost(memory_status))
        return is_lost(load_status) ? load_status : memory_status;
    /* A board in MIG mode has no load, and its instances answer as if they were no device. */
    if (load.gpu_percent > 100 || (probe->device->gpu.is_instance && load_status != NVML_OK))
        load_status = NVML_NOT_SUPPORTED;
    if (nvidia_check(probe, METRIC_GPU_UTILIZATION, load_status)) {
        nvidia_put(probe, METRIC_GPU_UTILIZATION, load.gpu_percent);
        if (load.memory_percent <= 100)
            nvidia_put(probe, METRIC_GPU_MEMORY_BUSY, load.memory_percent);
    }
    if (nvidia_check(probe, METRIC_GPU_MEMORY_USED, memory_status)) {
        nvidia_put(probe, METRIC_GPU_MEMORY_USED, (int64_t)(memory.used / KIB));
        nvidia_put(probe, METRIC_GPU_MEMORY_TOTAL, (int64_t)(memory.total / KIB));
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

static bool sample_nvidia(void *state, struct tick *tick, struct error *why)
{
    const struct nvidia *nvidia = state;
    struct nvidia_probe *probe = &nvidia->probes[tick->part];
    struct nvidia_device *device = probe->device;
    probe->tick = tick;
    nvidia_await_device(device);
    int status = device->status == NVML_OK ? read_load_and_memory(probe) : device->status;
    gpu_put_info(&device->gpu, nvidia->driver, tick->out);
    nvidia_put(probe, METRIC_GPU_UP, status == NVML_OK);
    if (status != NVML_OK)
        return nvml_explain(probe->nvml, status, why);

    bool in_depth = gpu_is_of_interest(&device->gpu, probe->env);
    if (!device->board && (in_depth || holds_instance_of_job(nvidia, device))) {
        nvidia_read_totals(probe);
        nvidia_read_sensors(probe);
    }
    if (!in_depth)
        return true;
    bool has_pcie = nvidia_read_gpm(probe);
    nvidia_read_users(probe);
    if (!has_pcie && !device->board)
        nvidia_read_pcie(probe);
    return true;
}

const struct collector nvidia_collector = {
    .name = "nvidia",
    .about = "NVIDIA GPUs, through NVML",
    .headline_metrics = METRICS(METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY_USED, METRIC_GPU_POWER,
                                METRIC_GPU_SM_ACTIVITY),
    .may_block = true,
    .needs_span = true,
    .probe = probe_nvidia,
    .open = open_nvidia,
    .name_parts = name_devices,
    .sample = sample_nvidia,
};
