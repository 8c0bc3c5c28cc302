/* The few parts of NVIDIA's management library that we call, loaded at run time. */
#pragma once

#include "base/error.h"

#define NVML_TEXT_SIZE 96

enum {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
};

typedef struct nvml_device *nvml_handle;

struct nvml_utilization {
    unsigned gpu_percent, memory_percent;
};

struct nvml_memory {
    unsigned long long total, free, used; /* `used` includes what the driver reserves */
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

#define NVML_MEMORY_V2 ((unsigned)sizeof(struct nvml_memory_v2) | 2U << 24)

/* All but the first three are NULL if the driver lacks them. */
struct nvml {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*handle_by_index)(unsigned index, nvml_handle *device);
    int (*handle_by_uuid)(const char *uuid, nvml_handle *device);
    int (*parent_of_mig)(nvml_handle instance, nvml_handle *device);
    int (*uuid)(nvml_handle device, char *text, unsigned size);
    int (*name)(nvml_handle device, char *text, unsigned size);
    int (*utilization)(nvml_handle device, struct nvml_utilization *out);
    int (*memory)(nvml_handle device, struct nvml_memory *out);
    int (*memory_v2)(nvml_handle device, struct nvml_memory_v2 *out);
    const char *(*error_string)(int status);
};

/* Loads and initialises the library, for good: unloading can hang. Any call can block. */
bool nvml_load(struct nvml *nvml, struct error *why);
const char *nvml_explain(const struct nvml *nvml, int status);
