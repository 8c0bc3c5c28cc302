/* The NVIDIA GPUs and MIG instances that we may open. They last as long as the process. */
#pragma once

#include "collect/gpu/gpu.h"
#include "collect/gpu/nvml.h"

struct nvidia_device {
    struct gpu gpu; /* first, so that a gpu_list can point to these */
    nvml_handle handle;
    int status;                  /* of asking for the handle */
    int64_t pci_order;           /* -1 if unknown */
    struct nvidia_device *board; /* of a MIG instance */
    unsigned instance_id;
    struct nvidia_query *unanswered; /* then only the index is known */
};

static inline struct nvidia_device *nvidia_device_of(struct gpu *gpu)
{
    return (struct nvidia_device *)gpu;
}

/* In NVML's order, each board before its instances. A GPU that hangs holds the others up for a
 * few seconds. */
bool nvidia_find_devices(const struct nvml *nvml, gpu_list *out, struct error *why);
/* For a GPU that had not answered then: false while it still has not. */
bool nvidia_take_late_answer(struct nvidia_device *device);
/* Whether a device cgroup keeps it from us. */
bool nvidia_is_forbidden(const struct nvidia_device *device);
/* Prefers the call that leaves out what the driver reserves. Returns NVML's status. */
int nvidia_read_memory(const struct nvml *nvml, nvml_handle device, struct nvml_memory *out);
