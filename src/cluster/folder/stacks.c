/* The flame graph of a scope. The stacks of a file that it covers whole are kept in the cache. */
#include <pthread.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "base/parallel.h"
#include "cluster/folder/description.h"
#include "query/flame_stacks.h"
#include "recording/scanner.h"

/* Stacks can come a little before a file's first sample, and after its last. */
#define STACKS_MARGIN_S 60
#define NOT_COPIED 0
#define LEFT_OUT UINT32_MAX

struct merger {
    struct folder *folder;
    const struct scope *scope;
    pthread_mutex_t lock; /* for all that follows */
    struct flame *out;
    bool takes_node_wide; /* recordings, or else the others */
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
            double period_s = from->period_s[flame_source_of_stacks(kind)];
            if (count->of[kind] <= 0)
                continue;
            merger->has_added = true;
            merger->out->is_node_wide |= merger->takes_node_wide;
            merger->has_failed |=
                !store_flame_count(merger->out, node, kind, count->of[kind], period_s, merger->why);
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

/* A file's stacks in a range, in seconds. */
struct stack_range {
    struct flame *flame;
    int64_t start_epoch_us, from_s, to_s;
};

static void count_stack(void *context, const struct stack_samples *seen)
{
    const struct stack_range *range = context;
    int64_t second = points_second_at(range->start_epoch_us, seen->time_us);
    struct error ignored; /* the merged flame is checked */
    if (second >= range->from_s && second < range->to_s)
        store_flame_count(range->flame, seen->node, seen->kind, seen->samples * seen->period_s,
                          seen->period_s, &ignored);
}

static void read_stacks(struct folder *folder, const struct folder_file *file, json_t *meta,
                        struct stack_range *range)
{
    int fd = catalog_open_file(folder->catalog, file);
    struct scanner scanner;
    struct error why;
    if (fd >= 0 && scanner_borrow(&scanner, fd, "it", &why)) {
        range->flame = alloc_zeroed(1, sizeof *range->flame);
        flame_init(range->flame);
        struct stack_reader *reader =
            stack_reader_new(range->flame, &(struct snapshot){.meta = meta}, count_stack, range);
        for (struct scanned found; scanner_next(&scanner, &found);)
            stack_reader_take(reader, &found.record);
        stack_reader_free(reader);
        scanner_detach(&scanner);
    }
    file_close(&fd);
}

static void merge_stacks(struct merger *merger, const struct folder_file *file, json_t *meta)
{
    const struct scope *scope = merger->scope;
    struct stack_range range = {.start_epoch_us = file->outline.start_epoch_us,
                                .from_s =
                                    max64(scope->from_s, file->outline.first_s - STACKS_MARGIN_S),
                                .to_s = min64(scope->to_s, file->outline.last_s + STACKS_MARGIN_S)};
    bool is_kept =
        file->outline.has_end && range.from_s > scope->from_s && range.to_s < scope->to_s;
    struct cache_key key = {CACHED_STACKS, file->serial, .variant = is_kept};
    struct cached *cached = cache_take(merger->folder->cache, key);
    if (!(range.flame = cached->value))
        read_stacks(merger->folder, file, meta, &range);
    struct flame *flame = range.flame;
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

static void merge_file(void *context, void *item)
{
    const struct folder_file *file = item;
    struct merger *merger = context;
    const char *job = merger->scope->job;
    if (job && *file->origin.job && !origin_is_of_job(&file->origin, job))
        return;
    json_t *meta = description_copy_meta(merger->folder, file);
    const json_t *profile = json_object_get(meta, "profile");
    if (profile && json_is_true(json_object_get(profile, "node_wide")) == merger->takes_node_wide)
        merge_stacks(merger, file, meta);
    json_decref(meta);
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
                          .to_s = scope->to_s + STACKS_MARGIN_S,
                          .asked_ns = scope->asked_ns};
    file_selection files = {0};
    if (!catalog_select(merger.folder->catalog, &wider, &files, why))
        return false;
    for (file_selection host = {0};
         !merger.has_failed && file_selection_next_host(&files, &host);) {
        merger.has_added = false;
        for (int turn = 0; turn < 2 && !merger.has_added; turn++) {
            merger.takes_node_wide = turn == (scope->job != NULL);
            parallel_for_each(host.items, host.count, sizeof *host.items, true, merge_file,
                              &merger);
        }
    }
    file_selection_free(&files);
    store_flame_finish(out, scope);
    return !merger.has_failed;
}
