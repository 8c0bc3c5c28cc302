/* The columns of CPUs, memory, disks and the network. */
#include <string.h>

#include "query/levels.h"
#include "query/view_build.h"

static const struct plain_column node_extras[] = {
    {"processes", "count", METRIC_NODE_PROCESSES, 1},
    {"threads", "count", METRIC_NODE_THREADS, 1},
    {0},
};

static const struct plain_column scratch_io[] = {
    {"scratch_read", "bytes/s", METRIC_DISK_READ_BYTES, 1},
    {"scratch_write", "bytes/s", METRIC_DISK_WRITE_BYTES, 1},
    {0},
};

static void add_job_cores(struct view *view, const struct snapshot *snapshot, double cpu_limit)
{
    const struct plain_column *group = job_core_columns;
    size_t aggregates = view_add_aggregates(view, group->name, group->unit), count = 0;
    EACH_SERIES (id, snapshot, group->metric, LABELS("level", view->level)) {
        struct formula *core = view_add_device(view, aggregates, group->name, FORMULA_RATE, "core",
                                               series_label(&snapshot->series.items[id], "cpu"));
        *ARRAY_ADD(core->terms) = (struct term){.source = id, .weight = group->weight};
        core->ceiling = 100;
        count++;
    }
    if (cpu_limit < (double)count)
        view->columns.items[aggregates].column.limit = 100 * cpu_limit / (double)count;
}

/* Returns the number of cores. */
static size_t add_node_cores(struct view *view, const struct snapshot *snapshot)
{
    size_t aggregates = view_add_aggregates(view, "cpu_util_", "%"), count = 0;
    struct formula *core = NULL;
    const char *current = "";
    /* The modes of one core are defined together. */
    EACH_SERIES (id, snapshot, METRIC_NODE_CPU, NULL) {
        const struct series *series = &snapshot->series.items[id];
        const char *number = series_label(series, "cpu");
        if (!number)
            continue;
        if (!core || strcmp(number, current) != 0) {
            core = view_add_device(view, aggregates, "cpu_util_", FORMULA_SHARE, "core", number);
            current = number;
            count++;
        }
        bool busy = level_cpu_mode_is_busy(series_label(series, "mode"));
        *ARRAY_ADD(core->terms) = (struct term){.source = id, .weight = busy ? 100 : 0};
    }
    return count;
}

static void define_job(struct view *view, const struct snapshot *snapshot, const json_t *level)
{
    const char *const *labels = LABELS("level", view->level);
    double cpu_limit = json_number_at(level, "cpu_limit");
    add_job_cores(view, snapshot, cpu_limit);
    view_set_memory_limit(&view_add_one(view, snapshot, job_memory_columns, labels)->column, level);
    view_add_plain(view, snapshot, job_io_columns, labels);
    view_add_gpu_groups_even_if_empty(view, snapshot, gpu_columns);

    view_add_one(view, snapshot, job_cpu_columns, labels)->column.limit = cpu_limit;
    view_add_plain(view, snapshot, job_extra_columns, labels);
}

static void define_node(struct view *view, const struct snapshot *snapshot, const json_t *level)
{
    double core_count = (double)add_node_cores(view, snapshot);
    struct formula *memory = view_add_column(view, "memory", "", "GiB", FORMULA_VALUE);
    view_set_memory_limit(&memory->column, level);
    view_add_terms(memory, snapshot, METRIC_NODE_MEMORY_TOTAL, NULL, PER_GIB);
    view_add_terms(memory, snapshot, METRIC_NODE_MEMORY_AVAILABLE, NULL, -PER_GIB);
    view_add_plain(view, snapshot, node_io_columns, NULL);
    view_add_gpu_groups_even_if_empty(view, snapshot, gpu_columns);

    struct formula *cores = view_add_column(view, "cpu_cores", "", "cores", FORMULA_SHARE);
    EACH_SERIES (id, snapshot, METRIC_NODE_CPU, NULL) {
        bool busy = level_cpu_mode_is_busy(series_label(&snapshot->series.items[id], "mode"));
        *ARRAY_ADD(cores->terms) = (struct term){.source = id, .weight = busy ? core_count : 0};
    }
    cores->column.limit = core_count;
    struct formula *cache = view_add_column(view, "memory_cache", "", "GiB", FORMULA_VALUE);
    view_add_terms(cache, snapshot, METRIC_NODE_MEMORY_BUFFERS, NULL, PER_GIB);
    view_add_terms(cache, snapshot, METRIC_NODE_MEMORY_CACHED, NULL, PER_GIB);
    view_add_terms(cache, snapshot, METRIC_NODE_MEMORY_SHARED, NULL, -PER_GIB);
    view_add_plain(view, snapshot, node_extras, NULL);
    view_add_plain(view, snapshot, loopback_columns, LABELS("device", "lo"));
    const char *device = json_string_at(snapshot->meta, "scratch_device");
    if (device)
        view_add_plain(view, snapshot, scratch_io, LABELS("device", device));
}

void view_define_columns(struct view *view, const struct snapshot *snapshot)
{
    if (level_is_imported(snapshot)) {
        view_define_imported(view, snapshot);
        return;
    }
    const json_t *level = level_meta(snapshot, view->level);
    bool is_node = strcmp(view->level, LEVEL_SYSTEM) == 0;
    (is_node ? define_node : define_job)(view, snapshot, level);
    view_add_gpu_groups(view, snapshot, gpu_detail_columns);
    view_define_counters(view, snapshot);
    if (is_node)
        view_define_node_details(view, snapshot);
    view_define_custom(view, snapshot);
    view_define_named(view, snapshot);
}
