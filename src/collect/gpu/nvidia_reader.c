#include "collect/gpu/nvidia_reader.h"

#include <limits.h>

bool nvidia_check(const struct nvidia_reader *reader, enum metric_id metric, int status)
{
    struct error why;
    if (status == NVML_OK)
        return true;
    nvml_explain(reader->nvml, status, &why);
    gpu_note_lack(&reader->device->gpu, metric, &why, reader->tick);
    return false;
}

void nvidia_put(const struct nvidia_reader *reader, enum metric_id metric, int64_t steps)
{
    snapshot_put(reader->tick->out, metric, GPU_LABELS(&reader->device->gpu), steps);
}

/* All ones means "not available". */
int nvidia_read_field(const struct nvidia_reader *reader, unsigned id, unsigned scope,
                      int64_t *value)
{
    struct nvml_field field = {.id = id, .scope = scope};
    int status = NVML_CALL(reader->nvml, fields, reader->device->handle, 1, &field);
    if (status != NVML_OK || field.status != NVML_OK)
        return status != NVML_OK ? status : field.status;
    bool is_narrow = field.type == NVML_TYPE_UNSIGNED || field.type == NVML_TYPE_INT;
    bool is_wide = field.type == NVML_TYPE_LONG || field.type == NVML_TYPE_LONG_LONG;
    *value = is_narrow ? (int64_t)field.value.narrow : (int64_t)field.value.wide;
    return (is_narrow && *value != UINT_MAX) || (is_wide && *value >= 0) ? NVML_OK
                                                                         : NVML_NOT_SUPPORTED;
}
