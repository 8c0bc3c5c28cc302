#include "cluster/scrape/claims.h"

#include <string.h>

#include "cluster/scrape/dcgm.h"

/* NVML and DCGM name MIG instances differently, so those of a board are claimed together. */
static struct text write_key(struct claims *claims, const char *name, const char *const *labels)
{
    const char *device = strncmp(name, "node_", 5) == 0 ? NULL : scraped_label(labels, "uuid");
    if (device && strncmp(device, DCGM_INSTANCE_PREFIX, strlen(DCGM_INSTANCE_PREFIX)) == 0)
        device = scraped_label(labels, "gpu");
    buffer_resize(&claims->scratch, 0);
    buffer_append(&claims->scratch, name, strlen(name) + 1);
    buffer_append(&claims->scratch, device, device ? strlen(device) : 0);
    return buffer_text(&claims->scratch);
}

uint32_t claims_add(struct claims *claims, const char *name, const char *const *labels)
{
    struct text key = write_key(claims, name, labels);
    uint32_t claim = intern_add(&claims->keys, key.start, key.length);
    if (claim == claims->owners.count)
        *ARRAY_ADD(claims->owners) = CLAIM_FREE;
    return claim;
}

void claims_note_native(struct claims *claims, const struct snapshot *snapshot)
{
    while (claims->is_noted.count < snapshot->series.count)
        *ARRAY_ADD(claims->is_noted) = false;
    for (size_t id = 0; id < snapshot->series.count; id++) {
        const struct series *series = &snapshot->series.items[id];
        if (!series->present || claims->is_noted.items[id])
            continue;
        uint32_t claim = claims_add(claims, series->name, (const char *const *)series->labels);
        claims->owners.items[claim] = CLAIM_NATIVE;
        claims->is_noted.items[id] = true;
    }
}

static bool is_open(const struct claims *claims, uint32_t claim, int target)
{
    return claims->owners.items[claim] == CLAIM_FREE || claims->owners.items[claim] == target;
}

bool claims_is_open(struct claims *claims, const char *name, const char *const *labels, int target)
{
    struct text key = write_key(claims, name, labels);
    uint32_t claim = intern_find(&claims->keys, key.start, key.length);
    return claim == INTERN_NONE || is_open(claims, claim, target);
}

bool claims_take(struct claims *claims, uint32_t claim, int target)
{
    if (is_open(claims, claim, target))
        claims->owners.items[claim] = target;
    return claims->owners.items[claim] == target;
}

void claims_release(struct claims *claims, int target)
{
    EACH (owner, claims->owners)
        if (*owner == target)
            *owner = CLAIM_FREE;
}

void claims_free(struct claims *claims)
{
    intern_free(&claims->keys);
    free(claims->owners.items);
    free(claims->is_noted.items);
    buffer_free(&claims->scratch);
    *claims = (struct claims){0};
}
