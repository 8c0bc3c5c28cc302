/* The columns of CPUs, memory, disks and the network. */
#include <string.h>

#include "query/levels.h"
#include "query/view_build.h"

static const struct plain_column job_io[] = {
    {"io_read_count", "calls/s", METRIC_JOB_READ_CALLS, 1},
    {"io_write_count", "calls/s", METRIC_JOB_WRITE_CALLS, 1},
    {"io_read", "bytes/s", METRIC_JOB_READ_BYTES, 1},
    {"io_write", "bytes/s", METRIC_JOB_WRITE_BYTES, 1},
    {0},
};

static const struct plain_column job_extras[] = {
    {"memory_peak", "GiB", METRIC_JOB_MEMORY_PEAK, PER_GIB},
    {"memory_cell_peak", "GiB", METRIC_JOB_MEMORY_CELL_PEAK, PER_GIB},
    {"memory_cache", "GiB", METRIC_JOB_PAGE_CACHE, PER_GIB},
    {"processes", "count", METRIC_JOB_PROCESSES, 1},
    {"threads", "count", METRIC_JOB_THREADS, 1},
    {"io_waiting", "count", METRIC_JOB_BLOCKED, 1},
    {"cpu_throttled", "cores", METRIC_JOB_THROTTLED, 1},
    {0},
};

static const struct plain_column node_io[] = {
    {"io_read_count", "requests/s", METRIC_DISK_READS, 1},
    {"io_write_count", "requests/s", METRIC_DISK_WRITES, 1},
    {"io_read", "bytes/s", METRIC_DISK_READ_BYTES, 1},
    {"io_write", "bytes/s", METRIC_DISK_WRITE_BYTES, 1},
    {"net_bytes_sent", "bytes/s", METRIC_NET_TRANSMIT_BYTES, 1},
    {"net_bytes_recv", "bytes/s", METRIC_NET_RECEIVE_BYTES, 1},
    {"net_packets_sent", "packets/s", METRIC_NET_TRANSMIT_PACKETS, 1},
    {"net_packets_recv", "packets/s", METRIC_NET_RECEIVE_PACKETS, 1},
    {0},
};

static const struct plain_column node_extras[] = {
    {"processes", "count", METRIC_NODE_PROCESSES, 1},
    {"threads", "count", METRIC_NODE_THREADS, 1},
    {0},
};

static const struct plain_column loopback[] = {
    {"net_loopback", "bytes/s", METRIC_NET_RECEIVE_BYTES, 1},
    {0},
};

static const struct plain_column scratch_io[] = {
    {"scratch_read", "bytes/s", METRIC_DISK_READ_BYTES, 1},
    {"scratch_write", "bytes/s", METRIC_DISK_WRITE_BYTES, 1},
    {0},
};

static void add_job_cores(struct view *view, const struct snapshot *snapshot, double cpu_limit)
{
    size_t aggregates = view_add_aggregates(view, "cpu_util_", "%"), count = 0;
    EACH_SERIES (id, snapshot, METRIC_JOB_CORE, LABELS("level", view->level)) {
        struct formula *core = view_add_device(view, aggregates, "cpu_util_", FORMULA_RATE, "core",
                                               series_label(&snapshot->series.items[id], "cpu"));
        *ARRAY_ADD(core->terms) = (struct term){.source = id, .weight = 100};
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

static struct formula *add_memory(struct view *view, const json_t *level)
{
    struct formula *memory = view_add_column(view, "memory", "", "GiB", FORMULA_VALUE);
    view_set_memory_limit(&memory->column, level);
    return memory;
}

static void define_job(struct view *view, const struct snapshot *snapshot, const json_t *level)
{
    const char *const *labels = LABELS("level", view->level);
    double cpu_limit = json_number_at(level, "cpu_limit");
    add_job_cores(view, snapshot, cpu_limit);
    view_add_terms(add_memory(view, level), snapshot, METRIC_JOB_MEMORY, labels, PER_GIB);
    view_add_plain(view, snapshot, job_io, labels);
    view_define_gpus(view, snapshot);

    struct formula *cores = view_add_column(view, "cpu_cores", "", "cores", FORMULA_RATE);
    view_add_terms(cores, snapshot, METRIC_JOB_CPU, labels, 1);
    cores->column.limit = cpu_limit;
    view_add_plain(view, snapshot, job_extras, labels);
}

static void define_node(struct view *view, const struct snapshot *snapshot, const json_t *level)
{
    double core_count = (double)add_node_cores(view, snapshot);
    struct formula *memory = add_memory(view, level);
    view_add_terms(memory, snapshot, METRIC_NODE_MEMORY_TOTAL, NULL, PER_GIB);
    view_add_terms(memory, snapshot, METRIC_NODE_MEMORY_AVAILABLE, NULL, -PER_GIB);
    view_add_plain(view, snapshot, node_io, NULL);
    view_define_gpus(view, snapshot);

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
    view_add_plain(view, snapshot, loopback, LABELS("device", "lo"));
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
    view_define_gpu_details(view, snapshot);
    view_define_counters(view, snapshot);
    if (is_node)
        view_define_node_details(view, snapshot);
    view_define_custom(view, snapshot);
    view_define_named(view, snapshot);
}
