/* The view of many hosts at once. docs/stores.md defines its figures. */
#pragma once

#include "query/store.h"

/* A new object, or NULL on failure. Shares run from 0 to 1, and what is unknown is null. The
 * scope's step is not used, and its range is widened to whole minutes.
 *
 *   from, to              the range that the figures are of
 *   gpu_hours             the time over which GPUs were measured
 *   idle_gpu_hours        the part of it in which they ran no kernel
 *   price_per_gpu_hour    as given; NaN gives null
 *   idle_cost             the last two, multiplied
 *   gpu_utilization       over all hosts
 *   hosts: [{             in the order of their names; also those with no data in the range
 *     host, last_seen, cpus, memory_bytes,
 *     gpus,               the number of boards
 *     cpu_utilization, memory_utilization, gpu_utilization, gpu_sm_activity,
 *     gpu_hours, idle_gpu_hours, idle_cost }]
 *   heat_map: {
 *     first, step,        in seconds: where the first of the steps starts, and their length
 *     steps,
 *     by,                 "gpu", or "host" if a row for each GPU would make too many
 *     rows_left_out,      if even the hosts are too many, the busiest are left out
 *     rows: [{ host, gpu, values }] }
 *                         gpu is null by host; values are whole percentages of utilisation */
json_t *fleet_json(struct store *store, const struct scope *scope, double price_per_gpu_hour,
                   struct error *why);
