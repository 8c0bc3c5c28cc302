/* The columns of GPUs. */
#include <math.h>
#include <stdio.h>

#include "query/levels.h"
#include "query/view_build.h"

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

void view_add_gpu_groups_even_if_empty(struct view *view, const struct snapshot *snapshot,
                                       const struct plain_column *columns)
{
    add_groups(view, snapshot, columns, true);
}

void view_add_gpu_groups(struct view *view, const struct snapshot *snapshot,
                         const struct plain_column *columns)
{
    add_groups(view, snapshot, columns, false);
}
