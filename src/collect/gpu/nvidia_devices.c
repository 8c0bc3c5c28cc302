#include "collect/gpu/nvidia_devices.h"

#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/worker.h"

/* Without persistence mode the driver starts one GPU after another, so this counts from the latest
 * answer. */
#define STRAGGLER_WAIT_NS (2 * NS_PER_SECOND)
#define MAX_INSTANCES 64

struct device_search {
    struct worker shared;
    const struct nvml *nvml;
    unsigned answers;
};

struct nvidia_query {
    struct worker worker;
    struct device_search *search;
    unsigned index;
    gpu_list found; /* empty until it is answered */
};

int nvidia_read_memory(const struct nvml *nvml, nvml_handle device, struct nvml_memory *out)
{
    struct nvml_memory_v2 v2 = {.version = NVML_VERSION_OF(v2, 2U)};
    int status = NVML_CALL(nvml, memory_v2, device, &v2);
    *out = (struct nvml_memory){.total = v2.total, .free = v2.free, .used = v2.used};
    if (status != NVML_OK)
        status = NVML_CALL(nvml, memory, device, out);
    return status == NVML_OK && (out->used > LLONG_MAX || out->total > LLONG_MAX)
               ? NVML_NOT_SUPPORTED
               : status;
}

static struct nvidia_device *add_device(gpu_list *list, unsigned index)
{
    struct nvidia_device *device = alloc_zeroed(1, sizeof *device);
    gpu_init(&device->gpu, "NVIDIA", index);
    device->pci_order = -1;
    device->gpu.is_anonymous = true;
    *ARRAY_ADD(*list) = &device->gpu;
    return device;
}

static void identify(const struct nvml *nvml, struct nvidia_device *device)
{
    struct gpu *gpu = &device->gpu;
    char text[GPU_TEXT_SIZE];
    struct nvml_memory memory;
    gpu->is_anonymous = NVML_CALL(nvml, uuid, device->handle, text, sizeof text) != NVML_OK;
    if (!gpu->is_anonymous)
        text_copy(text_of(text), gpu->uuid, sizeof gpu->uuid);
    if (NVML_CALL(nvml, name, device->handle, text, sizeof text) == NVML_OK)
        text_copy(text_of(text), gpu->name, sizeof gpu->name);
    if (nvidia_read_memory(nvml, device->handle, &memory) == NVML_OK)
        gpu->memory_bytes = (int64_t)memory.total;
}

/* Slots can be empty, or hold an instance that the device cgroup keeps from us. */
static void add_instances(const struct nvml *nvml, struct nvidia_device *board, gpu_list *list)
{
    unsigned mode, pending_mode, slots, compute_id;
    if (NVML_CALL(nvml, mig_mode, board->handle, &mode, &pending_mode) != NVML_OK ||
        mode != NVML_MIG_ON || NVML_CALL(nvml, mig_slots, board->handle, &slots) != NVML_OK)
        return;
    for (unsigned slot = 0; slot < slots && slot < MAX_INSTANCES; slot++) {
        nvml_handle handle;
        if (NVML_CALL(nvml, mig_by_index, board->handle, slot, &handle) != NVML_OK)
            continue;
        struct nvidia_device *instance = add_device(list, board->gpu.index);
        struct gpu *gpu = &instance->gpu;
        gpu->is_instance = true;
        instance->handle = handle;
        instance->board = board;
        snprintf(gpu->uuid, sizeof gpu->uuid, "unknown-%u-%u", gpu->index, slot);
        identify(nvml, instance);
        if (NVML_CALL(nvml, gpu_instance_id, handle, &instance->instance_id) == NVML_OK &&
            NVML_CALL(nvml, compute_instance_id, handle, &compute_id) == NVML_OK)
            snprintf(gpu->old_name, sizeof gpu->old_name, "MIG-%s/%u/%u", board->gpu.uuid,
                     instance->instance_id, compute_id);
    }
}

static void query_device(void *state)
{
    struct nvidia_query *query = state;
    const struct nvml *nvml = query->search->nvml;
    gpu_list found = {0};
    struct nvidia_device *board = add_device(&found, query->index);
    struct nvml_pci pci;
    board->status = nvml->handle_by_index(query->index, &board->handle);
    if (board->status == NVML_OK) {
        identify(nvml, board);
        if (NVML_CALL(nvml, pci, board->handle, &pci) == NVML_OK)
            board->pci_order =
                (int64_t)pci.domain << 16 | (pci.bus & 0xFF) << 8 | (pci.device & 0xFF);
        add_instances(nvml, board, &found);
    }
    worker_lock(&query->search->shared);
    query->found = found;
    query->search->answers++;
    worker_unlock_and_wake(&query->search->shared);
}

static void await_answers(struct device_search *search, unsigned count)
{
    int64_t deadline_ns = WORKER_FOREVER;
    for (unsigned seen = 0; search->answers < count;) {
        if (search->answers > seen)
            deadline_ns = clock_now_ns() + STRAGGLER_WAIT_NS;
        seen = search->answers;
        if (!worker_wait(&search->shared, deadline_ns) && search->answers == seen)
            return;
    }
}

bool nvidia_is_forbidden(const struct nvidia_device *device)
{
    return device->status == NVML_NO_PERMISSION || device->status == NVML_BLOCKED;
}

static void take_answer(struct nvidia_query *query, gpu_list *out)
{
    if (!query->found.count) {
        add_device(out, query->index)->unanswered = query;
        return;
    }
    bool is_forbidden = nvidia_is_forbidden(nvidia_device_of(query->found.items[0]));
    EACH (gpu, query->found)
        if (!is_forbidden && out->count < GPU_MAX_DEVICES)
            *ARRAY_ADD(*out) = *gpu;
}

bool nvidia_find_devices(const struct nvml *nvml, gpu_list *out, struct error *why)
{
    unsigned count = 0;
    int status = nvml->count(&count);
    if (status != NVML_OK)
        return nvml_explain(nvml, status, why);
    count = count < GPU_MAX_DEVICES ? count : GPU_MAX_DEVICES;
    struct device_search *search = alloc_zeroed(1, sizeof *search);
    struct nvidia_query *queries = alloc_zeroed(count, sizeof *queries);
    search->nvml = nvml;
    worker_init(&search->shared);
    for (unsigned index = 0; index < count; index++) {
        queries[index] = (struct nvidia_query){.search = search, .index = index};
        if (!worker_start(&queries[index].worker, query_device, NULL, &queries[index]))
            query_device(&queries[index]);
    }
    worker_lock(&search->shared);
    await_answers(search, count);
    for (unsigned index = 0; index < count; index++)
        take_answer(&queries[index], out);
    worker_unlock(&search->shared);
    if (out->count)
        return true;
    error_from_reason(why, count ? REASON(GPUS_DENIED) : REASON(NO_GPU_FOR_JOB));
    return error_advise(why, "in Slurm, ask for GPUs with --gpus or --gres");
}

bool nvidia_take_late_answer(struct nvidia_device *device)
{
    struct nvidia_query *query = device->unanswered;
    worker_lock(&query->search->shared);
    bool is_answered = query->found.count;
    worker_unlock(&query->search->shared);
    if (is_answered)
        *device = *nvidia_device_of(query->found.items[0]);
    return is_answered;
}
