/* Whose a recording is, from what never changes while it grows. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "query/points.h"

static bool says(const json_t *meta, const char *key, const char *value)
{
    return json_string_at(meta, key) && strcmp(json_string_at(meta, key), value) == 0;
}

static const char *filled_string_at(const json_t *object, const char *key)
{
    const char *string = json_string_at(object, key);
    return string && *string ? string : NULL;
}

static char *name_job(const struct snapshot *snapshot)
{
    const json_t *meta = snapshot->meta;
    const char *found = filled_string_at(json_object_get(meta, "job"), "id");
    const char *slurm = filled_string_at(json_object_get(meta, "slurm"), "job_id");
    const char *command = filled_string_at(meta, "command");
    if (found)
        return alloc_string(found);
    if (says(meta, "mode", "node"))
        return alloc_string("");
    if (slurm && says(meta, "level", "slurm"))
        return alloc_string(slurm);
    if (json_is_true(json_object_get(meta, "notebook")))
        command = "notebook";
    return alloc_format("%s%s%s-%" PRId64, slurm ? slurm : "", slurm ? "." : "",
                        command ? command : "job", snapshot->first_start_epoch_us / 1000);
}

void origin_of(struct origin *origin, const struct snapshot *snapshot)
{
    const json_t *meta = snapshot->meta;
    const char *node = filled_string_at(json_object_get(meta, "slurm"), "node");
    const char *host = node ? node : filled_string_at(meta, "host");
    origin->host = alloc_string(host ? host : "unknown");
    origin->job = name_job(snapshot);

    uint64_t hash = hash_string(hash_string(HASH_START, origin->host), origin->job);
    hash = hash_integer(hash, json_integer_value(json_object_get(meta, "start_monotonic_us")));
    hash = hash_integer(hash, snapshot->first_start_epoch_us);
    origin->source = hash_integer(hash, snapshot->first_time_us);
    origin->run = json_object_get(meta, "agent")
                      ? alloc_string("")
                      : alloc_format("%08" PRIx32, (uint32_t)(origin->source >> 32));
}

void origin_free(struct origin *origin)
{
    free(origin->host);
    free(origin->job);
    free(origin->run);
    *origin = (struct origin){0};
}
