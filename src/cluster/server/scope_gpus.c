#include "cluster/server/scope_gpus.h"

#include <string.h>

#include "insight/gpu_measure.h"
#include "recording/reasons.h"

bool scope_gpus_read(struct store *store, const struct scope *scope, struct store_lines *out,
                     struct error *why)
{
    struct measure measure = gpu_measure_up();
    struct scope whole = *scope;
    whole.step_s = 0;
    return store->methods->measure(store, &measure, &whole, out, why);
}

static bool is_chosen(const json_t *host, const json_t *gpu, const struct scope *scope,
                      const struct store_lines *known)
{
    char *index = alloc_format("%.0f", json_number_at(gpu, "index"));
    bool is = !known && (!scope->gpus.count || string_list_has(&scope->gpus, index));
    for (size_t i = 0; known && !is && i < known->lines.count; i++) {
        char *const *keys = known->lines.items[i].keys.items;
        is = strcmp(keys[1], index) == 0 && strcmp(keys[0], json_string_at(host, "host")) == 0;
    }
    free(index);
    return is;
}

static void drop_reasons_of(json_t *host, const json_t *gpu)
{
    reason_list own = reasons_list(gpu, REASONS_UNAVAILABLE);
    EACH (one, own)
        reasons_set(host, REASONS_UNAVAILABLE, one->name, REASON(NONE));
    free(own.items);
}

/* That one GPU lacks the hardware must not hide what can be mended on another. */
static void take_reasons_of(json_t *host, const json_t *gpu)
{
    reason_list own = reasons_list(gpu, REASONS_UNAVAILABLE);
    EACH (one, own) {
        enum reason_code before = reasons_get(host, REASONS_UNAVAILABLE, one->name).code;
        if (!before || (before == REASON_NO_HARDWARE && one->reason.code != before))
            reasons_set(host, REASONS_UNAVAILABLE, one->name, one->reason);
    }
    free(own.items);
}

void scope_gpus_narrow_reasons(json_t *hosts, const struct scope *scope,
                               const struct store_lines *known)
{
    size_t index;
    json_t *host;
    json_array_foreach (hosts, index, host) {
        const json_t *gpus = json_object_get(host, "gpus");
        for (size_t i = 0; i < json_array_size(gpus); i++)
            drop_reasons_of(host, json_array_get(gpus, i));
        for (size_t i = 0; i < json_array_size(gpus); i++)
            if (is_chosen(host, json_array_get(gpus, i), scope, known))
                take_reasons_of(host, json_array_get(gpus, i));
    }
}
