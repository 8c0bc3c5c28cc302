#include "recording/gpu_reasons.h"

#include <string.h>

#include "base/json.h"
#include "recording/reasons.h"

/* Its keys only have to differ. It is no list, since the metadata of the GPUs' threads is merged
 * by key. */
#define MEMBER "unavailable_on_gpus"

void gpu_reasons_note(struct snapshot *snapshot, const char *label, const char *metric,
                      struct reason reason)
{
    char *key = alloc_format("%s: %s", label, metric);
    if (!json_object_get(json_object_get(snapshot->meta, MEMBER), key))
        json_object_set_new(json_object_at(snapshot_edit_meta(snapshot), MEMBER), key,
                            json_pack("[s, s, s, o]", label, metric, reason_code_name(reason.code),
                                      json_printable(reason_text(reason))));
    free(key);
}

static void attach(json_t *gpu, json_t *all)
{
    const char *own = json_string_at(gpu, GPU_REASONS_LABEL), *key, *label, *metric, *code, *text;
    json_t *entry;
    json_object_foreach (all, key, entry)
        if (own && json_unpack(entry, "[s, s, s, s]", &label, &metric, &code, &text) == 0 &&
            strcmp(label, own) == 0)
            reasons_set(gpu, REASONS_UNAVAILABLE, metric,
                        (struct reason){reason_code_find(code), text});
    json_object_del(gpu, GPU_REASONS_LABEL);
}

json_t *gpu_reasons_attach(const json_t *meta)
{
    json_t *gpus = json_deep_copy(json_object_get(meta, "gpus"));
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (json_is_object(json_array_get(gpus, i)))
            attach(json_array_get(gpus, i), json_object_get(meta, MEMBER));
    return gpus;
}
