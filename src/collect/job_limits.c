#include "collect/job_limits.h"

#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

/* What the files of the node or of one cgroup say. It is zero where they set no limit. */
struct reading {
    core_list cores;
    double quota_cpus;
    int64_t memory_bytes;
};

static struct {
    bool is_on;
    struct intern names;
    ARRAY(struct reading) readings; /* by the id of the name */
} shared;

void limits_share_readings(bool is_on)
{
    EACH (reading, shared.readings)
        free(reading->cores.items);
    free(shared.readings.items);
    intern_free(&shared.names);
    shared = (__typeof__(shared)){.is_on = is_on};
}

core_list limits_parse_cores(struct text list)
{
    core_list cores = {0};
    list = text_word(&list);
    for (struct text range, start; text_split(&list, ',', &range);) {
        int64_t first, last;
        if (!text_split(&range, '-', &start) || !text_integer(&start, &first))
            continue;
        if (!text_integer(&range, &last))
            last = first;
        if (cores.count && first >= 0) /* a damaged list must still rise */
            first = max64(first, cores.items[cores.count - 1] + 1);
        for (int64_t core = first; core >= 0 && core <= last && core < LIMITS_MAX_CORES; core++)
            *ARRAY_ADD(cores) = (int)core;
    }
    return cores;
}

core_list limits_read_affinity(pid_t thread)
{
    core_list cores = {0};
    cpu_set_t mask[LIMITS_MAX_CORES / CPU_SETSIZE];
    int count = sched_getaffinity(thread, sizeof mask, mask) ? 0 : CPU_COUNT_S(sizeof mask, mask);
    for (int core = 0; (int)cores.count < count; core++)
        if (CPU_ISSET_S((size_t)core, sizeof mask, mask))
            *ARRAY_ADD(cores) = core;
    return cores;
}

bool limits_same_cores(const core_list *one, const core_list *other)
{
    return one->count == other->count &&
           (!one->count || memcmp(one->items, other->items, one->count * sizeof *one->items) == 0);
}

static void tighten_cpus(struct limits *limits, double cpus, const char *source)
{
    if (cpus > 0 && cpus < limits->cpus) {
        limits->cpus = cpus;
        limits->cpus_source = source;
    }
}

/* Keeps the cores that a list names. An empty list binds nothing. */
static void keep_cores(struct limits *limits, const core_list *named, const char *source)
{
    bool listed[LIMITS_MAX_CORES] = {0};
    EACH (core, *named)
        listed[*core] = true;
    size_t kept = 0;
    for (size_t i = 0; i < limits->cores.count; i++)
        if (listed[limits->cores.items[i]])
            limits->cores.items[kept++] = limits->cores.items[i];
    if (kept == 0)
        return;
    limits->cores.count = kept;
    tighten_cpus(limits, (double)kept, source);
}

static void apply_quota(struct limits *limits, double cpus, const char *group)
{
    if (cpus > 0 && cpus < limits->cpus) {
        free(limits->quota_group);
        limits->quota_group = alloc_string(group);
    }
    tighten_cpus(limits, cpus, "cgroup");
}

static void tighten_memory(struct limits *limits, int64_t bytes, const char *source)
{
    if (bytes > 0 && bytes < limits->memory_bytes) {
        limits->memory_bytes = bytes;
        limits->memory_source = source;
    }
}

static struct reading read_node(const char *root)
{
    struct reading node = {0};
    struct buffer content = {0};
    if (file_read_piece(&content, "%s/sys/devices/system/cpu/online", root))
        node.cores = limits_parse_cores(buffer_text(&content));
    /* An emulated /sys may have the file, but no list in it. */
    if (!node.cores.count) {
        buffer_resize(&content, 0);
        buffer_printf(&content, "0-%" PRId64, max64(sysconf(_SC_NPROCESSORS_ONLN), 1) - 1);
        node.cores = limits_parse_cores(buffer_text(&content));
    }
    int64_t kib = 0;
    file_read_keyed(&kib, "MemTotal", "%s/proc/meminfo", root);
    node.memory_bytes = kib ? kib * KIB : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    buffer_free(&content);
    return node;
}

/* A group holds only the files of its own version and controllers. "max" is not a number. */
static struct reading read_group(enum cgroup_hierarchy hierarchy, const char *group)
{
    struct reading found = {0};
    struct buffer content = {0};
    int64_t quota, period, bytes;
    bool v2 = hierarchy == CGROUP_UNIFIED;
    if (v2 && file_read_piece(&content, "%s/cpu.max", group)) {
        struct text words = buffer_text(&content);
        if (text_integer(&words, &quota) && text_integer(&words, &period))
            found.quota_cpus = (double)quota / (double)period;
    }
    if (hierarchy == CGROUP_CPU && file_read_integer(&quota, "%s/cpu.cfs_quota_us", group) &&
        quota > 0 && file_read_integer(&period, "%s/cpu.cfs_period_us", group))
        found.quota_cpus = (double)quota / (double)period;
    if ((v2 || hierarchy == CGROUP_CPUSET) &&
        file_read_piece(&content, "%s/cpuset.%s", group, v2 ? "cpus.effective" : "effective_cpus"))
        found.cores = limits_parse_cores(buffer_text(&content));
    if ((v2 || hierarchy == CGROUP_MEMORY) &&
        file_read_integer(&bytes, "%s/memory.%s", group, v2 ? "max" : "limit_in_bytes"))
        found.memory_bytes = bytes;
    buffer_free(&content);
    return found;
}

/* v1 tells the lowest limit of a group and its ancestors, even of those that a container hides. */
static struct reading read_ancestors(const char *group)
{
    struct reading found = {0};
    file_read_keyed(&found.memory_bytes, "hierarchical_memory_limit", "%s/memory.stat", group);
    return found;
}

/* The sources of a reading, besides a group in one hierarchy. */
enum {
    SOURCE_NODE = CGROUP_HIERARCHIES,
    SOURCE_ANCESTORS
};

static struct reading read_source(int source, const char *folder)
{
    return source == SOURCE_NODE        ? read_node(folder)
           : source == SOURCE_ANCESTORS ? read_ancestors(folder)
                                        : read_group(source, folder);
}

/* The caller frees the cores. */
static struct reading take_reading(int source, const char *folder)
{
    if (!shared.is_on)
        return read_source(source, folder);
    char *name = alloc_format("%d %s", source, folder);
    uint32_t id = intern_add(&shared.names, name, strlen(name));
    free(name);
    if (id == shared.readings.count)
        *ARRAY_ADD(shared.readings) = read_source(source, folder);
    struct reading copy = shared.readings.items[id];
    copy.cores = (core_list){0};
    EACH (core, shared.readings.items[id].cores)
        *ARRAY_ADD(copy.cores) = *core;
    return copy;
}

void limits_of_node(struct limits *out, const char *root)
{
    struct reading node = take_reading(SOURCE_NODE, root);
    *out = (struct limits){.cores = node.cores,
                           .cpus = INFINITY,
                           .memory_bytes = node.memory_bytes,
                           .memory_source = "node"};
    tighten_cpus(out, (double)out->cores.count, "node");
}

void limits_apply_affinity(struct limits *limits, const core_list *cores)
{
    keep_cores(limits, cores, "affinity");
}

/* Returns whether the group has told a limit on memory, however high. */
static bool apply_group(struct limits *limits, int source, const char *group)
{
    struct reading found = take_reading(source, group);
    apply_quota(limits, found.quota_cpus, group);
    if (found.cores.count)
        keep_cores(limits, &found.cores, "cgroup");
    tighten_memory(limits, found.memory_bytes, "cgroup");
    free(found.cores.items);
    return found.memory_bytes > 0;
}

void limits_apply_cgroup(struct limits *limits, const struct cgroup *cgroup)
{
    const char *memory = cgroup->in[CGROUP_MEMORY].path;
    bool knows_memory = memory && apply_group(limits, SOURCE_ANCESTORS, memory);
    for (int i = 0; i < CGROUP_HIERARCHIES; i++) {
        const struct cgroup_directory *directory = &cgroup->in[i];
        size_t length =
            directory->path && !(i == CGROUP_MEMORY && knows_memory) ? strlen(directory->path) : 0;
        for (; length; length = cgroup_parent_length(directory, length)) {
            char *group = alloc_format("%.*s", (int)length, directory->path);
            apply_group(limits, i, group);
            free(group);
        }
    }
}

/* It reads one file for each core, and none on a node without SMT. */
static double count_physical_cores(const core_list *cpus, const char *root)
{
    int64_t has_smt = 1;
    file_read_integer(&has_smt, "%s/sys/devices/system/cpu/smt/active", root);
    bool is_counted[LIMITS_MAX_CORES] = {0};
    struct buffer content = {0};
    double count = 0;
    EACH (cpu, *cpus) {
        if (is_counted[*cpu])
            continue;
        count++;
        if (!has_smt ||
            !file_read_piece(&content,
                             "%s/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", root,
                             *cpu))
            continue;
        core_list siblings = limits_parse_cores(buffer_text(&content));
        EACH (sibling, siblings)
            is_counted[*sibling] = true;
        free(siblings.items);
    }
    buffer_free(&content);
    return count;
}

void limits_apply_grant(struct limits *limits, const struct job_context *context, const char *root)
{
    const struct scheduler *scheduler = context->scheduled.scheduler;
    if (scheduler && strcmp(limits->cpus_source, "node") == 0) {
        double threads = (double)context->cpus;
        if (context->cpus_per_core)
            threads = ceil(threads / (double)context->cpus_per_core) * limits->cpus /
                      count_physical_cores(&limits->cores, root);
        tighten_cpus(limits, threads, scheduler->key);
    }
    if (scheduler && strcmp(limits->memory_source, "node") == 0)
        tighten_memory(limits, context->memory_bytes, scheduler->key);
}

/* A quota's time is spread over all the cores. A scheduler's grant counts their threads. */
void limits_count_threads(struct limits *limits, const char *root)
{
    double cores = count_physical_cores(&limits->cores, root);
    if (scheduler_find(limits->cpus_source))
        cores = ceil(limits->cpus * cores / (double)limits->cores.count);
    limits->threads_per_core = fmax(limits->cpus / cores, 1);
}

bool limits_are_equal(const struct limits *one, const struct limits *other)
{
    return one->cpus == other->cpus && one->memory_bytes == other->memory_bytes &&
           limits_same_cores(&one->cores, &other->cores);
}

void limits_describe(const struct limits *limits, struct snapshot *out, const char *level)
{
    json_t *levels = json_object_at(snapshot_edit_meta(out), "levels");
    json_object_update_new(
        json_object_at(levels, level),
        json_pack("{s:o, s:s, s:I, s:s}", "cpu_limit", json_measure(limits->cpus),
                  "cpu_limit_source", limits->cpus_source, "memory_limit_bytes",
                  (json_int_t)limits->memory_bytes, "memory_limit_source", limits->memory_source));
    if (limits->threads_per_core > 0)
        json_object_set_new(json_object_get(levels, level), "threads_per_core",
                            json_real(limits->threads_per_core));
}

void limits_describe_node(const char *root, struct snapshot *out)
{
    struct limits node;
    limits_of_node(&node, root);
    limits_describe(&node, out, "system");
    limits_free(&node);
}

void limits_free(struct limits *limits)
{
    free(limits->cores.items);
    free(limits->quota_group);
    *limits = (struct limits){0};
}
