/* The columns of GPUs. No prefix may start another, since a panel takes all that it starts. */
#include <math.h>
#include <stdio.h>

#include "query/levels.h"
#include "query/view_build.h"

static const struct plain_column basics[] = {
    {"gpu_util_", "%", METRIC_GPU_UTILIZATION, 100},
    {"gpu_band_", "%", METRIC_GPU_MEMORY_BUSY, 100},
    {"gpu_mem_", "GiB", METRIC_GPU_MEMORY_USED, PER_GIB},
    {0},
};

static const struct plain_column details[] = {
    {"gpu_sm_", "%", METRIC_GPU_SM_ACTIVITY, 100},
    {"gpu_occupancy_", "%", METRIC_GPU_SM_OCCUPANCY, 100},
    {"gpu_tensor_", "%", METRIC_GPU_TENSOR_ACTIVITY, 100},
    {"gpu_dram_", "%", METRIC_GPU_DRAM_BANDWIDTH, 100},
    {"gpu_power_", "W", METRIC_GPU_POWER, 1},
    {"gpu_temp_", "°C", METRIC_GPU_TEMPERATURE, 1},
    {"gpu_clock_", "MHz", METRIC_GPU_CORE_CLOCK, 1e-6},
    {"gpu_throttled_", "%", METRIC_GPU_THROTTLED, 100},
    {"gpu_pcie_recv_", "bytes/s", METRIC_GPU_PCIE_RECEIVE, 1},
    {"gpu_pcie_sent_", "bytes/s", METRIC_GPU_PCIE_TRANSMIT, 1},
    {"gpu_nvlink_recv_", "bytes/s", METRIC_GPU_NVLINK_RECEIVE, 1},
    {"gpu_nvlink_sent_", "bytes/s", METRIC_GPU_NVLINK_TRANSMIT, 1},
    {"gpu_job_util_", "%", METRIC_JOB_GPU_UTILIZATION, 100},
    {"gpu_job_mem_", "GiB", METRIC_JOB_GPU_MEMORY, PER_GIB},
    {0},
};

/* Returns whether any of the GPUs has the metric. */
static bool add_group(struct view *view, const struct snapshot *snapshot, const json_t *gpus,
                      const struct plain_column *plain)
{
    size_t aggregates = view_add_aggregates(view, plain->name, plain->unit), index;
    bool is_size =
             plain->metric == METRIC_GPU_MEMORY_USED || plain->metric == METRIC_JOB_GPU_MEMORY,
         any = false;
    const json_t *gpu;
    json_array_foreach (gpus, index, gpu) {
        char number[32];
        snprintf(number, sizeof number, "%.0f", json_number_at(gpu, "index"));
        struct formula *device = view_add_device(view, aggregates, plain->name,
                                                 view_kind_of(plain->metric), "GPU", number);
        view_add_terms(device, snapshot, plain->metric, LABELS("uuid", json_string_at(gpu, "uuid")),
                       plain->weight);
        any |= device->terms.count > 0;
        if (is_size)
            device->column.limit = json_number_at(gpu, "memory_bytes") * PER_GIB;
        struct column *most = &view->columns.items[aggregates + VIEW_AGGREGATES - 1].column;
        most->limit = fmax(most->limit, device->column.limit);
    }
    return any;
}

static void add_groups(struct view *view, const struct snapshot *snapshot,
                       const struct plain_column *columns, bool keep_empty)
{
    json_t *gpus = level_gpus(snapshot, view->level);
    for (const struct plain_column *plain = columns; json_array_size(gpus) && plain->name;
         plain++) {
        size_t before = view->columns.count;
        if (!add_group(view, snapshot, gpus, plain) && !keep_empty)
            while (view->columns.count > before)
                free(view->columns.items[--view->columns.count].terms.items);
    }
    json_decref(gpus);
}

void view_define_gpus(struct view *view, const struct snapshot *snapshot)
{
    add_groups(view, snapshot, basics, true);
}

void view_add_gpu_groups(struct view *view, const struct snapshot *snapshot,
                         const struct plain_column *columns)
{
    add_groups(view, snapshot, columns, false);
}

void view_define_gpu_details(struct view *view, const struct snapshot *snapshot)
{
    view_add_gpu_groups(view, snapshot, details);
}
