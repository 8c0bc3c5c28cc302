#include "collect/nvidia_devices.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static struct nvidia_device *add(const struct nvml *nvml, nvml_handle handle, unsigned index,
                                 nvidia_device_list *devices)
{
    struct nvidia_device *device = ARRAY_ADD(*devices);
    *device = (struct nvidia_device){.handle = handle, .index = index, .job_position = -1};
    if (!nvml->uuid || nvml->uuid(handle, device->uuid, sizeof device->uuid) != NVML_OK)
        snprintf(device->uuid, sizeof device->uuid, "unknown-%zu", devices->count - 1);
    if (!nvml->name || nvml->name(handle, device->name, sizeof device->name) != NVML_OK)
        snprintf(device->name, sizeof device->name, "NVIDIA GPU");
    return device;
}

/* CUDA takes any prefix of a UUID that fits one device. */
static struct nvidia_device *find_by_uuid(nvidia_device_list *devices, const char *prefix)
{
    struct nvidia_device *found = NULL;
    for (size_t i = 0; i < devices->count; i++) {
        if (strncasecmp(devices->items[i].uuid, prefix, strlen(prefix)) != 0)
            continue;
        if (found)
            return NULL;
        found = &devices->items[i];
    }
    return found;
}

static struct nvidia_device *add_instance(const struct nvml *nvml, const char *uuid,
                                          nvidia_device_list *devices)
{
    nvml_handle instance, parent = NULL;
    if (devices->count >= NVIDIA_MAX_DEVICES || !nvml->handle_by_uuid ||
        nvml->handle_by_uuid(uuid, &instance) != NVML_OK)
        return NULL;
    if (nvml->parent_of_mig)
        nvml->parent_of_mig(instance, &parent);
    unsigned index = 0;
    for (size_t i = 0; i < devices->count; i++)
        if (devices->items[i].handle == parent)
            index = devices->items[i].index;
    struct nvidia_device *device = add(nvml, instance, index, devices);
    device->is_instance = true;
    return device;
}

/* CUDA's numbers count only the GPUs that the job may open; NVML's can have holes. */
static struct nvidia_device *resolve(const struct nvml *nvml, struct text entry, size_t gpu_count,
                                     nvidia_device_list *devices)
{
    char uuid[NVML_TEXT_SIZE];
    int64_t number;
    text_copy(text_word(&entry), uuid, sizeof uuid);
    entry = text_of(uuid);
    if (text_skip_prefix(&entry, "GPU-"))
        return find_by_uuid(devices, uuid);
    if (text_skip_prefix(&entry, "MIG-")) {
        struct nvidia_device *known = find_by_uuid(devices, uuid);
        return known ? known : add_instance(nvml, uuid, devices);
    }
    bool valid = text_integer(&entry, &number) && number >= 0 && (size_t)number < gpu_count;
    return valid ? &devices->items[number] : NULL;
}

bool nvidia_find_devices(const struct nvml *nvml, const char *visible, nvidia_device_list *out,
                         struct error *why)
{
    unsigned count = 0;
    int status = nvml->count(&count);
    if (status != NVML_OK)
        return error_set(why, "NVML cannot count GPUs: %s", nvml_explain(nvml, status));
    for (unsigned index = 0; index < count && index < NVIDIA_MAX_DEVICES; index++) {
        nvml_handle handle;
        if (nvml->handle_by_index(index, &handle) == NVML_OK)
            add(nvml, handle, index, out);
    }
    size_t gpu_count = out->count;
    if (gpu_count == 0)
        return error_set(why, "no NVIDIA GPU is open to this job");

    int position = 0;
    for (size_t i = 0; !visible && i < gpu_count; i++)
        out->items[i].job_position = position++;
    struct text entries = text_of(visible ? visible : "");
    for (struct text entry; text_split(&entries, ',', &entry);) {
        /* As in CUDA, the list ends at the first entry that names no device. */
        struct nvidia_device *device = resolve(nvml, entry, gpu_count, out);
        if (!device)
            break;
        if (device->job_position < 0)
            device->job_position = position++;
    }
    return true;
}
