#include "cluster/folder/store.h"

#include "base/number.h"
#include "cluster/folder/description.h"
#include "query/levels.h"

#define CACHE_BYTES ((size_t)(256 * MIB))

static json_t *copy_or(const json_t *member, json_t *otherwise)
{
    if (!member || json_typeof(member) != json_typeof(otherwise))
        return otherwise;
    json_decref(otherwise);
    return json_deep_copy(member);
}

static void describe_host(json_t *host, struct folder *folder, const struct folder_file *file)
{
    struct cached *cached = description_take(folder, file);
    const struct description *description = cached->value;
    const json_t *meta = description ? reader_snapshot(description->reader)->meta : NULL;
    const json_t *system = json_object_get(json_object_get(meta, "levels"), LEVEL_SYSTEM);
    json_object_set_new(host, "cpus", json_measure(json_number_at(system, "cpu_limit")));
    json_object_set_new(host, "memory_bytes",
                        json_measure(json_number_at(system, "memory_limit_bytes")));
    json_object_set_new(host, "gpus", copy_or(json_object_get(meta, "gpus"), json_array()));
    json_object_set_new(host, "unavailable",
                        copy_or(json_object_get(meta, "unavailable"), json_object()));
    cache_give_back(folder->cache, cached);
}

/* The agent's recording of a job knows less of the node than its recording of the node. */
static bool describes_better(const struct folder_file *file, const struct folder_file *other)
{
    bool is_partial = *file->origin.job && !*file->origin.run;
    bool other_is_partial = *other->origin.job && !*other->origin.run;
    return is_partial != other_is_partial ? other_is_partial
                                          : file->outline.last_s >= other->outline.last_s;
}

static json_t *list_hosts(struct store *store, struct error *why)
{
    struct folder *folder = (struct folder *)store;
    file_selection files = {0};
    if (!catalog_select(folder->catalog, NULL, &files, why))
        return NULL;
    json_t *hosts = json_array();
    for (size_t first = 0, end; first < files.count; first = end) {
        end = file_selection_end_of_host(&files, first);
        const struct folder_file *best = &files.items[first];
        int64_t last_s = best->outline.last_s;
        for (const struct folder_file *file = best; file < files.items + end; file++) {
            last_s = max64(last_s, file->outline.last_s);
            best = describes_better(file, best) ? file : best;
        }
        json_t *host =
            json_pack("{s:o, s:I, s:I}", "host", json_printable(best->origin.host), "first",
                      (json_int_t)files.items[first].outline.first_s, "last", (json_int_t)last_s);
        describe_host(host, folder, best);
        json_array_append_new(hosts, host);
    }
    file_selection_free(&files);
    return hosts;
}

static json_t *list_left_out(struct store *store)
{
    return catalog_troubles(((struct folder *)store)->catalog);
}

static void close_folder(struct store *store)
{
    struct folder *folder = (struct folder *)store;
    cache_free(folder->cache);
    catalog_close(folder->catalog);
    json_decref(folder->thresholds);
    free(folder);
}

struct store *store_open_folder(const char *path, json_t *thresholds, struct error *why)
{
    static const struct store_methods methods = {.measure = folder_measure,
                                                 .hosts = list_hosts,
                                                 .jobs = folder_jobs,
                                                 .flame = folder_flame,
                                                 .left_out = list_left_out,
                                                 .close = close_folder};
    struct catalog *catalog = catalog_open(path, why);
    if (!catalog)
        return NULL;
    struct folder *folder = alloc_zeroed(1, sizeof *folder);
    *folder = (struct folder){{&methods}, catalog, cache_new(CACHE_BYTES), json_incref(thresholds)};
    return &folder->store;
}
