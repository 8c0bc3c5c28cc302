#include "cluster/folder/store.h"

#include <string.h>

#include "base/number.h"
#include "cluster/folder/description.h"
#include "cluster/folder/job_table.h"
#include "query/levels.h"
#include "recording/gpu_reasons.h"

#define CACHE_BYTES ((size_t)(256 * MIB))

/* Each selection has one file, or none. */
struct host_files {
    int64_t first_s;
    file_selection latest, agents_latest;
};

struct hosts {
    struct intern names;
    ARRAY(struct host_files) list; /* by name */
};

static json_t *describe_host(struct folder *folder, const struct host_files *files)
{
    const struct folder_file *latest = files->latest.items, *agents = files->agents_latest.items;
    json_t *meta = description_copy_meta(folder, agents ? agents : latest);
    const json_t *system = json_object_get(json_object_get(meta, "levels"), LEVEL_SYSTEM);
    json_t *gpus = gpu_reasons_attach(meta);
    json_t *host = store_describe_host(latest->origin.host, files->first_s, latest->outline.last_s,
                                       json_number_at(system, "cpu_limit"),
                                       json_number_at(system, "memory_limit_bytes"), gpus, meta);
    json_decref(gpus);
    json_decref(meta);
    return host;
}

static void keep_later(file_selection *kept, const struct folder_file *file)
{
    const struct folder_file *known = kept->items;
    int order = known ? COMPARE(file->outline.last_s, known->outline.last_s) : 1;
    order = order ? order : COMPARE(file->outline.first_s, known->outline.first_s);
    order = order ? order : COMPARE(file->origin.source, known->origin.source);
    order = order ? order : COMPARE(file->size, known->size);
    if (order > 0) {
        file_selection_free(kept);
        file_selection_add(kept, file);
    }
}

static void add_to_host(void *context, const struct folder_file *file)
{
    struct hosts *hosts = context;
    if (*file->origin.job && !*file->origin.run)
        return; /* an agent's recording of a job does not describe the node */
    size_t place = intern_add(&hosts->names, file->origin.host, strlen(file->origin.host));
    if (place == hosts->list.count)
        ARRAY_ADD(hosts->list)->first_s = file->outline.first_s;
    struct host_files *host = &hosts->list.items[place];
    host->first_s = min64(host->first_s, file->outline.first_s);
    keep_later(&host->latest, file);
    if (!*file->origin.run)
        keep_later(&host->agents_latest, file);
}

static int compare_hosts(const void *left, const void *right)
{
    const struct host_files *a = left, *b = right;
    return strverscmp(a->latest.items->origin.host, b->latest.items->origin.host);
}

static json_t *list_hosts(struct store *store, struct error *why)
{
    struct folder *folder = (struct folder *)store;
    struct hosts hosts = {0};
    if (!catalog_scan(folder->catalog, NULL, why))
        return NULL;
    catalog_visit(folder->catalog, NULL, add_to_host, &hosts);
    ARRAY_SORT(hosts.list, compare_hosts);
    json_t *out = json_array();
    EACH (host, hosts.list) {
        json_array_append_new(out, describe_host(folder, host));
        file_selection_free(&host->latest);
        file_selection_free(&host->agents_latest);
    }
    free(hosts.list.items);
    intern_free(&hosts.names);
    return out;
}

static json_t *list_left_out(struct store *store)
{
    return catalog_troubles(((struct folder *)store)->catalog);
}

static void close_folder(struct store *store)
{
    struct folder *folder = (struct folder *)store;
    job_table_free(folder->jobs);
    cache_free(folder->cache);
    catalog_close(folder->catalog);
    json_decref(folder->thresholds);
    free(folder);
}

struct store *store_open_folder(const char *path, json_t *thresholds, struct error *why)
{
    static const struct store_methods methods = {.measure = folder_measure,
                                                 .hosts = list_hosts,
                                                 .jobs = job_query_collect,
                                                 .query_jobs = folder_query_jobs,
                                                 .flame = folder_flame,
                                                 .left_out = list_left_out,
                                                 .close = close_folder};
    struct catalog *catalog = catalog_open(path, thresholds != NULL, why);
    if (!catalog)
        return NULL;
    struct folder *folder = alloc_zeroed(1, sizeof *folder);
    *folder =
        (struct folder){{&methods}, catalog, cache_new(CACHE_BYTES), NULL, json_incref(thresholds)};
    folder->jobs = job_table_new(folder, path);
    return &folder->store;
}
