#include "collect/nvml.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "base/alloc.h"
#include "metric/catalogue.h"

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    {"nvmlInit_v2", offsetof(struct nvml, init)},
    {"nvmlDeviceGetCount_v2", offsetof(struct nvml, count)},
    {"nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, handle_by_index)},
    {"nvmlDeviceGetHandleByUUID", offsetof(struct nvml, handle_by_uuid)},
    {"nvmlDeviceGetDeviceHandleFromMigDeviceHandle", offsetof(struct nvml, parent_of_mig)},
    {"nvmlDeviceGetUUID", offsetof(struct nvml, uuid)},
    {"nvmlDeviceGetName", offsetof(struct nvml, name)},
    {"nvmlDeviceGetUtilizationRates", offsetof(struct nvml, utilization)},
    {"nvmlDeviceGetMemoryInfo", offsetof(struct nvml, memory)},
    {"nvmlDeviceGetMemoryInfo_v2", offsetof(struct nvml, memory_v2)},
    {"nvmlErrorString", offsetof(struct nvml, error_string)},
};

bool nvml_load(struct nvml *nvml, struct error *why)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(why, METRIC_NO_NVIDIA_DRIVER " (%s)", dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        memcpy((char *)nvml + symbols[i].offset, &function, sizeof function);
    }
    if (!nvml->init || !nvml->count || !nvml->handle_by_index)
        return error_set(why, "the NVIDIA driver's libnvidia-ml.so.1 is too old");
    int status = nvml->init();
    return status == NVML_OK ||
           error_set(why, "NVML does not start: %s (%d)", nvml_explain(nvml, status), status);
}

const char *nvml_explain(const struct nvml *nvml, int status)
{
    const char *text = nvml->error_string ? nvml->error_string(status) : NULL;
    return text ? text : status == NVML_NOT_SUPPORTED ? "Not Supported" : "Error";
}
