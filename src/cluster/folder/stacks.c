/* The flame graph of a scope. The stacks of a file that it covers whole are kept in the cache. */
#include <pthread.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "cluster/folder/folder.h"

#define STACKS_MARGIN_S 60
#define NOT_COPIED 0
#define LEFT_OUT UINT32_MAX

struct merger {
    struct folder *folder;
    const struct scope *scope;
    pthread_mutex_t lock; /* for all that follows */
    struct flame *out;
    bool has_added, has_failed;
    struct error *why;
};

struct copier {
    const struct flame *from;
    struct flame *to;
    const char *job;  /* if only its share of a node's stacks is wanted */
    uint32_t *copies; /* by node: its copy, plus 1 */
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as a stack, which is bounded
static uint32_t copy_node(struct copier *copier, uint32_t id)
{
    if (id == FLAME_ROOT)
        return copier->job ? LEFT_OUT : FLAME_ROOT;
    if (copier->copies[id] != NOT_COPIED)
        return copier->copies[id] - 1;
    const struct flame *from = copier->from;
    const struct flame_node *node = flame_node(from, id);
    const struct flame_function *function = flame_function(from, node->function);
    const char *module = flame_string(from, function->module);
    if (copier->job && function->role == ROLE_JOB)
        return strcmp(module, copier->job) == 0 ? FLAME_ROOT : LEFT_OUT;
    uint32_t parent = copy_node(copier, node->parent);
    if (parent == LEFT_OUT)
        return LEFT_OUT;
    uint32_t copied =
        flame_add_function(copier->to, flame_string(from, function->name),
                           flame_string(from, function->file), module, function->role);
    copier->copies[id] = flame_add_node(copier->to, parent, copied, node->line) + 1;
    return copier->copies[id] - 1;
}

static void merge(struct merger *merger, const struct folder_file *file, const struct flame *from)
{
    struct copier copier = {from, merger->out, *file->origin.job ? NULL : merger->scope->job,
                            alloc_zeroed(intern_count(&from->nodes), sizeof(uint32_t))};
    pthread_mutex_lock(&merger->lock);
    EACH (count, from->counts) {
        uint32_t node = merger->has_failed ? LEFT_OUT : copy_node(&copier, count->node);
        for (enum stack_kind kind = 0; node != LEFT_OUT && kind < STACK_KINDS; kind++) {
            double period_s = from->period_s[kind == STACK_NATIVE ? SOURCE_NATIVE : SOURCE_PYTHON];
            if (count->of[kind] <= 0)
                continue;
            merger->has_added = true;
            merger->out->is_node_wide |= from->is_node_wide;
            merger->has_failed |= !store_flame_count(
                merger->out, node, kind, count->of[kind] * period_s, period_s, merger->why);
        }
    }
    pthread_mutex_unlock(&merger->lock);
    free(copier.copies);
}

static void destroy(void *value)
{
    flame_free(value);
    free(value);
}

/* NULL if the file cannot be read. */
static struct flame *read_stacks(struct folder *folder, const struct folder_file *file,
                                 int64_t from_s, int64_t to_s)
{
    int fd = catalog_open_file(folder->catalog, file);
    struct outline outline;
    struct error why;
    struct reader *reader = fd < 0 ? NULL : excerpt_outline(fd, "it", &outline, &why);
    struct flame *flame = reader ? alloc_zeroed(1, sizeof *flame) : NULL;
    if (flame) {
        const struct snapshot *snapshot = reader_snapshot(reader);
        uint64_t start_us = (uint64_t)snapshot->first_start_epoch_us;
        char *path = alloc_format("/proc/self/fd/%d", fd);
        flame_init(flame);
        flame_add_span(flame, (int64_t)((uint64_t)from_s * 1000000 - start_us),
                       (int64_t)((uint64_t)to_s * 1000000 - start_us));
        flame_read_stacks(flame, 0, path, snapshot);
        free(path);
    }
    reader_close(reader);
    file_close(&fd);
    return flame;
}

static void merge_file(void *context, const struct folder_file *file)
{
    struct merger *merger = context;
    const struct scope *scope = merger->scope;
    /* Stacks can come a little before a file's first sample, and after its last. */
    int64_t from_s = max64(scope->from_s, file->outline.first_s - STACKS_MARGIN_S);
    int64_t to_s = min64(scope->to_s, file->outline.last_s + STACKS_MARGIN_S);
    const int64_t key[] = {(int64_t)file->serial, CACHED_STACKS, file->size, from_s, to_s};
    bool is_kept = file->outline.has_end && from_s > scope->from_s && to_s < scope->to_s;
    struct cached *cached =
        cache_take(merger->folder->cache, (struct text){(const char *)key, sizeof key});
    struct flame *flame =
        cached->value ? cached->value : read_stacks(merger->folder, file, from_s, to_s);
    if (flame) {
        merge(merger, file, flame);
        size_t bytes = flame->strings.bytes + flame->functions.bytes + flame->nodes.bytes +
                       flame->counts.capacity * sizeof *flame->counts.items;
        *cached = (struct cached){flame, bytes + bytes / 2, destroy};
    }
    if (!is_kept)
        cached_clear(cached);
    cache_give_back(merger->folder->cache, cached);
}

static void merge_files(struct merger *merger, const struct folder_file *first,
                        const struct folder_file *end, bool of_jobs)
{
    const char *job = merger->scope->job;
    file_selection chosen = {0}; /* it borrows their strings */
    for (const struct folder_file *file = first; file < end; file++)
        if (of_jobs ? *file->origin.job && (!job || strcmp(job, file->origin.job) == 0)
                    : !*file->origin.job)
            *ARRAY_ADD(chosen) = *file;
    folder_for_each(chosen.items, chosen.count, merge_file, merger);
    free(chosen.items);
}

bool folder_flame(struct store *store, const struct scope *scope, struct flame *out,
                  struct error *why)
{
    struct merger merger = {.folder = (struct folder *)store,
                            .scope = scope,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .out = out,
                            .why = why};
    if (!scope_check(scope, why))
        return false;
    struct scope wider = {.hosts = scope->hosts,
                          .from_s = scope->from_s - STACKS_MARGIN_S,
                          .to_s = scope->to_s + STACKS_MARGIN_S};
    file_selection files = {0};
    if (!catalog_select(merger.folder->catalog, &wider, &files, why))
        return false;
    for (size_t first = 0, end; first < files.count && !merger.has_failed; first = end) {
        end = file_selection_end_of_host(&files, first);
        merger.has_added = false;
        merge_files(&merger, files.items + first, files.items + end, scope->job != NULL);
        if (!merger.has_added)
            merge_files(&merger, files.items + first, files.items + end, scope->job == NULL);
    }
    file_selection_free(&files);
    store_flame_finish(out, scope);
    return !merger.has_failed;
}
