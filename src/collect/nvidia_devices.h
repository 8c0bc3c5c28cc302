/* The NVIDIA GPUs that we can see, and which of them are the job's. */
#pragma once

#include "base/alloc.h"
#include "collect/nvml.h"

#define NVIDIA_MAX_DEVICES 256

struct nvidia_device {
    nvml_handle handle;
    char uuid[NVML_TEXT_SIZE], name[NVML_TEXT_SIZE];
    unsigned index;   /* as nvidia-smi shows it; its GPU's, for a MIG instance */
    int job_position; /* as CUDA numbers it in the job; -1 if not the job's */
    bool is_instance;
};

typedef ARRAY(struct nvidia_device) nvidia_device_list;

/* `visible` is the job's CUDA_VISIBLE_DEVICES, or NULL if unset. */
bool nvidia_find_devices(const struct nvml *nvml, const char *visible, nvidia_device_list *out,
                         struct error *why);
