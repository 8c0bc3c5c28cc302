/* Defines each column of a view in terms of series. docs/metrics.md lists them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "query/levels.h"
#include "query/view.h"

#define PER_GIB (1.0 / (double)GIB)

struct plain_column {
    const char *name, *unit;
    enum metric_id metric;
    double weight;
};

static const struct plain_column job_io[] = {
    {"io_read_count", "calls/s", METRIC_JOB_READ_CALLS, 1},
    {"io_write_count", "calls/s", METRIC_JOB_WRITE_CALLS, 1},
    {"io_read", "bytes/s", METRIC_JOB_READ_BYTES, 1},
    {"io_write", "bytes/s", METRIC_JOB_WRITE_BYTES, 1},
    {0},
};

static const struct plain_column job_extras[] = {
    {"memory_peak", "GiB", METRIC_JOB_MEMORY_PEAK, PER_GIB},
    {"memory_cache", "GiB", METRIC_JOB_PAGE_CACHE, PER_GIB},
    {"processes", "count", METRIC_JOB_PROCESSES, 1},
    {"threads", "count", METRIC_JOB_THREADS, 1},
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

static const struct plain_column gpu_columns[] = {
    {"gpu_util_", "%", METRIC_GPU_UTILIZATION, 100},
    {"gpu_band_", "%", METRIC_GPU_MEMORY_BUSY, 100},
    {"gpu_mem_", "GiB", METRIC_GPU_MEMORY_USED, PER_GIB},
};

/* The result lasts until the next column is added. */
static struct formula *add_column(struct view *view, const char *prefix, const char *suffix,
                                  const char *unit, enum formula_kind kind)
{
    struct formula *formula = ARRAY_ADD(view->columns);
    *formula = (struct formula){.kind = kind, .ceiling = INFINITY, .value = NAN};
    formula->column =
        (struct column){.unit = unit,
                        .limit = NAN,
                        .spans_interval = kind == FORMULA_RATE || kind == FORMULA_SHARE};
    snprintf(formula->column.name, sizeof formula->column.name, "%s%s", prefix, suffix);
    return formula;
}

/* Without labels, the sum over all devices that are not stacked. */
static void add_terms(struct formula *formula, const struct snapshot *snapshot,
                      enum metric_id metric, const char *const *labels, double weight)
{
    EACH_SERIES (id, snapshot, metric, labels)
        if (labels || !snapshot->series.items[id].stacked)
            *ARRAY_ADD(formula->terms) = (struct term){id, weight};
}

static void add_plain(struct view *view, const struct snapshot *snapshot,
                      const struct plain_column *columns, const char *const *labels)
{
    for (const struct plain_column *plain = columns; plain->name; plain++) {
        bool counter = metric_catalogue[plain->metric].kind == METRIC_COUNTER;
        struct formula *formula =
            add_column(view, plain->name, "", plain->unit, counter ? FORMULA_RATE : FORMULA_VALUE);
        add_terms(formula, snapshot, plain->metric, labels, plain->weight);
        if (!formula->terms.count)
            view->columns.count--;
    }
}

/* Adds PREFIXavg, min and max, and returns the place of the first. */
static size_t add_aggregates(struct view *view, const char *prefix, const char *unit)
{
    size_t first = view->columns.count;
    add_column(view, prefix, "avg", unit, FORMULA_MEAN);
    add_column(view, prefix, "min", unit, FORMULA_LEAST);
    add_column(view, prefix, "max", unit, FORMULA_MOST);
    return first;
}

#define AGGREGATES 3

static struct formula *add_device(struct view *view, size_t aggregates, const char *prefix,
                                  enum formula_kind kind, const char *noun, const char *number)
{
    char position[24];
    snprintf(position, sizeof position, "%zu", view->columns.count - aggregates - AGGREGATES);
    struct formula *formula =
        add_column(view, prefix, position, view->columns.items[aggregates].column.unit, kind);
    snprintf(formula->column.device, sizeof formula->column.device, "%s %s", noun,
             number ? number : position);
    for (size_t i = aggregates; i < aggregates + AGGREGATES; i++) {
        *ARRAY_ADD(view->columns.items[i].terms) = (struct term){view->columns.count - 1, 1};
        view->columns.items[i].column.spans_interval = formula->column.spans_interval;
    }
    return formula;
}

static void add_job_cores(struct view *view, const struct snapshot *snapshot, double cpu_limit)
{
    size_t aggregates = add_aggregates(view, "cpu_util_", "%"), count = 0;
    EACH_SERIES (id, snapshot, METRIC_JOB_CORE, LABELS("level", view->level)) {
        struct formula *core = add_device(view, aggregates, "cpu_util_", FORMULA_RATE, "core",
                                          series_label(&snapshot->series.items[id], "cpu"));
        *ARRAY_ADD(core->terms) = (struct term){id, 100};
        core->ceiling = 100;
        count++;
    }
    if (cpu_limit < (double)count)
        view->columns.items[aggregates].column.limit = 100 * cpu_limit / (double)count;
}

/* Returns the number of cores. */
static size_t add_node_cores(struct view *view, const struct snapshot *snapshot)
{
    size_t aggregates = add_aggregates(view, "cpu_util_", "%"), count = 0;
    struct formula *core = NULL;
    const char *current = "";
    /* The modes of one core are defined together. */
    EACH_SERIES (id, snapshot, METRIC_NODE_CPU, NULL) {
        const struct series *series = &snapshot->series.items[id];
        const char *number = series_label(series, "cpu");
        if (!number)
            continue;
        if (!core || strcmp(number, current) != 0) {
            core = add_device(view, aggregates, "cpu_util_", FORMULA_SHARE, "core", number);
            current = number;
            count++;
        }
        bool busy = level_cpu_mode_is_busy(series_label(series, "mode"));
        *ARRAY_ADD(core->terms) = (struct term){id, busy ? 100 : 0};
    }
    return count;
}

static void add_gpus(struct view *view, const struct snapshot *snapshot)
{
    json_t *gpus = level_gpus(snapshot, view->level);
    for (size_t k = 0; json_array_size(gpus) && k < COUNT_OF(gpu_columns); k++) {
        const struct plain_column *plain = &gpu_columns[k];
        size_t aggregates = add_aggregates(view, plain->name, plain->unit), index;
        const json_t *gpu;
        json_array_foreach (gpus, index, gpu) {
            char number[32];
            snprintf(number, sizeof number, "%.0f", json_number_at(gpu, "index"));
            const char *const *labels = LABELS("uuid", json_string_at(gpu, "uuid"));
            struct formula *device =
                add_device(view, aggregates, plain->name, FORMULA_VALUE, "GPU", number);
            add_terms(device, snapshot, plain->metric, labels, plain->weight);
            if (plain->metric == METRIC_GPU_MEMORY_USED)
                device->column.limit = json_number_at(gpu, "memory_bytes") * PER_GIB;
            struct column *most = &view->columns.items[aggregates + AGGREGATES - 1].column;
            most->limit = fmax(most->limit, device->column.limit);
        }
    }
    json_decref(gpus);
}

static struct formula *add_memory(struct view *view, const json_t *level)
{
    struct formula *memory = add_column(view, "memory", "", "GiB", FORMULA_VALUE);
    memory->column.limit = json_number_at(level, "memory_limit_bytes") * PER_GIB;
    const char *source = json_string_at(level, "memory_limit_source");
    memory->column.limit_is_remote = source && strcmp(source, "node") == 0;
    return memory;
}

static void define_job(struct view *view, const struct snapshot *snapshot, const json_t *level)
{
    const char *const *labels = LABELS("level", view->level);
    double cpu_limit = json_number_at(level, "cpu_limit");
    add_job_cores(view, snapshot, cpu_limit);
    add_terms(add_memory(view, level), snapshot, METRIC_JOB_MEMORY, labels, PER_GIB);
    add_plain(view, snapshot, job_io, labels);
    add_gpus(view, snapshot);

    struct formula *cores = add_column(view, "cpu_cores", "", "cores", FORMULA_RATE);
    add_terms(cores, snapshot, METRIC_JOB_CPU, labels, 1);
    cores->column.limit = cpu_limit;
    add_plain(view, snapshot, job_extras, labels);
}

static void define_node(struct view *view, const struct snapshot *snapshot, const json_t *level)
{
    double core_count = (double)add_node_cores(view, snapshot);
    struct formula *memory = add_memory(view, level);
    add_terms(memory, snapshot, METRIC_NODE_MEMORY_TOTAL, NULL, PER_GIB);
    add_terms(memory, snapshot, METRIC_NODE_MEMORY_AVAILABLE, NULL, -PER_GIB);
    add_plain(view, snapshot, node_io, NULL);
    add_gpus(view, snapshot);

    struct formula *cores = add_column(view, "cpu_cores", "", "cores", FORMULA_SHARE);
    EACH_SERIES (id, snapshot, METRIC_NODE_CPU, NULL) {
        bool busy = level_cpu_mode_is_busy(series_label(&snapshot->series.items[id], "mode"));
        *ARRAY_ADD(cores->terms) = (struct term){id, busy ? core_count : 0};
    }
    cores->column.limit = core_count;
    struct formula *cache = add_column(view, "memory_cache", "", "GiB", FORMULA_VALUE);
    add_terms(cache, snapshot, METRIC_NODE_MEMORY_BUFFERS, NULL, PER_GIB);
    add_terms(cache, snapshot, METRIC_NODE_MEMORY_CACHED, NULL, PER_GIB);
    add_terms(cache, snapshot, METRIC_NODE_MEMORY_SHARED, NULL, -PER_GIB);
    add_plain(view, snapshot, node_extras, NULL);
    add_plain(view, snapshot, loopback, LABELS("device", "lo"));
    const char *device = json_string_at(snapshot->meta, "scratch_device");
    if (device)
        add_plain(view, snapshot, scratch_io, LABELS("device", device));
}

void view_define_columns(struct view *view, const struct snapshot *snapshot)
{
    const json_t *level = level_meta(snapshot, view->level);
    if (strcmp(view->level, LEVEL_SYSTEM) == 0)
        define_node(view, snapshot, level);
    else
        define_job(view, snapshot, level);
}
