/* Utilisation and memory of each NVIDIA GPU. */
#include <stdio.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/collector.h"
#include "collect/nvidia_poller.h"
#include "collect/proc_parse.h"

#define PREPARE_WAIT_NS (20 * NS_PER_MS)
/* A reading this much older than an interval is a driver that has stopped answering. */
#define STALE_AFTER_NS (500 * NS_PER_MS)

enum {
    UTILIZATION,
    MEMORY_BUSY,
    MEMORY_USED,
    MEMORY_TOTAL,
    SERIES_PER_DEVICE
};

static const enum metric_id device_metrics[SERIES_PER_DEVICE] = {
    METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY_BUSY, METRIC_GPU_MEMORY_USED,
    METRIC_GPU_MEMORY_TOTAL};

struct nvidia {
    struct nvidia_poller *poller;
    int64_t interval_ns;
    bool defined;
    size_t first_series;
};

static void *open_nvidia(const struct collect_env *env, struct snapshot *out, struct error *why)
{
    (void)out;
    (void)why;
    const char *name = "CUDA_VISIBLE_DEVICES", *ours = getenv(name);
    char *visible = env->mode == JOB_ATTACHED ? proc_read_variable(env->root, env->job_root, name)
                    : ours                    ? alloc_string(ours)
                                              : NULL;
    struct nvidia *nvidia = alloc_zeroed(1, sizeof *nvidia);
    nvidia->interval_ns = env->interval_ns;
    nvidia->poller = nvidia_poller_start(visible);
    return nvidia;
}

static void define_devices(struct nvidia *nvidia, struct snapshot *out)
{
    json_t *gpus = json_array();
    nvidia->first_series = out->series.count;
    for (size_t i = 0; i < nvidia->poller->devices.count; i++) {
        const struct nvidia_device *device = &nvidia->poller->devices.items[i];
        char index[16];
        snprintf(index, sizeof index, "%u", device->index);
        for (size_t k = 0; k < SERIES_PER_DEVICE; k++)
            snapshot_define(out, device_metrics[k], LABELS("gpu", index, "uuid", device->uuid));
        json_t *position =
            device->job_position < 0 ? json_null() : json_integer(device->job_position);
        json_array_append_new(gpus, json_pack("{s:i, s:o, s:o, s:o, s:b}", "index", device->index,
                                              "uuid", json_printable(device->uuid), "name",
                                              json_printable(device->name), "job_position",
                                              position, "is_instance", device->is_instance));
    }
    json_object_set_new(snapshot_edit_meta(out), "gpus", gpus);
    nvidia->defined = true;
}

static void note_failure(struct snapshot *out, const struct nvidia_device *device,
                         enum metric_id metric, const char *failure)
{
    if (device->job_position < 0)
        return;
    struct error reason;
    error_set(&reason, "GPU %u%s: %s", device->index, device->is_instance ? " (MIG)" : "", failure);
    snapshot_note_unavailable(out, metric, reason.text);
}

static void describe_memory(struct snapshot *out, size_t position, unsigned long long bytes)
{
    json_t *gpu = json_array_get(json_object_get(out->meta, "gpus"), position);
    if (json_object_get(gpu, "memory_bytes"))
        return;
    snapshot_edit_meta(out);
    json_object_set_new(gpu, "memory_bytes", json_integer((json_int_t)bytes));
}

static void record_device(const struct nvidia *nvidia, size_t position, const struct tick *tick)
{
    const struct nvidia_device *device = &nvidia->poller->devices.items[position];
    struct nvidia_reading reading = nvidia->poller->readings[position];
    size_t first = nvidia->first_series + position * SERIES_PER_DEVICE;
    if (!reading.time_ns && !tick->last)
        return;
    if (!reading.time_ns || tick->now_ns - reading.time_ns > nvidia->interval_ns + STALE_AFTER_NS)
        reading.utilization_failure = reading.memory_failure = "the driver did not answer in time";

    if (reading.utilization_failure) {
        note_failure(tick->out, device, METRIC_GPU_UTILIZATION, reading.utilization_failure);
    } else {
        snapshot_set(tick->out, first + UTILIZATION, reading.utilization.gpu_percent);
        if (reading.utilization.memory_percent <= 100)
            snapshot_set(tick->out, first + MEMORY_BUSY, reading.utilization.memory_percent);
    }
    if (reading.memory_failure) {
        note_failure(tick->out, device, METRIC_GPU_MEMORY_USED, reading.memory_failure);
    } else {
        snapshot_set(tick->out, first + MEMORY_USED, (int64_t)(reading.memory.used / KIB));
        snapshot_set(tick->out, first + MEMORY_TOTAL, (int64_t)(reading.memory.total / KIB));
        describe_memory(tick->out, position, reading.memory.total);
    }
}

static bool sample_nvidia(void *state, struct tick *tick, struct error *why)
{
    struct nvidia *nvidia = state;
    struct nvidia_poller *poller = nvidia->poller;
    worker_lock(&poller->worker);
    enum nvidia_phase phase = poller->phase;
    if (phase == NVIDIA_FAILED)
        *why = poller->failure;
    if (phase == NVIDIA_RUNNING && !nvidia->defined)
        define_devices(nvidia, tick->out);
    for (size_t i = 0; phase == NVIDIA_RUNNING && i < poller->devices.count; i++)
        record_device(nvidia, i, tick);
    worker_unlock(&poller->worker);

    if (phase == NVIDIA_FAILED)
        return false;
    if (!tick->last)
        nvidia_poller_schedule(poller, tick->next_ns);
    return phase == NVIDIA_RUNNING || !tick->last ||
           error_set(why, "the NVIDIA driver had not answered when the recording ended");
}

static void prepare_nvidia(void *state)
{
    struct nvidia *nvidia = state;
    nvidia_poller_refresh(nvidia->poller, clock_now_ns() + PREPARE_WAIT_NS);
}

static void close_nvidia(void *state)
{
    struct nvidia *nvidia = state;
    nvidia_poller_stop(nvidia->poller);
    free(nvidia);
}

const struct collector nvidia_collector = {
    .name = "nvidia",
    .headline_metrics = METRICS(METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY_USED),
    .open = open_nvidia,
    .sample = sample_nvidia,
    .close = close_nvidia,
    .prepare = prepare_nvidia,
};
