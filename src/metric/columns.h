/* The columns of docs/metrics.md that are a metric in another unit, and how columns are named. */
#pragma once

#include <stddef.h>

#include "base/number.h"
#include "metric/catalogue.h"

#define PER_GIB (1.0 / (double)GIB)

/* A gauge's value or a counter's rate, times `weight`. A list ends with one that has no name. */
struct plain_column {
    const char *name, *unit;
    enum metric_id metric;
    double weight;
};

extern const struct plain_column job_cpu_columns[], job_memory_columns[], job_io_columns[],
    job_extra_columns[];
/* Sums over a node's devices; the same of its loopback; the mean of its cores; its hottest sensor.
 */
extern const struct plain_column node_io_columns[], node_detail_columns[], loopback_columns[],
    clock_columns[], temperature_columns[];
/* Each name is the prefix of a group: PREFIX0, PREFIX1 and so on, with avg, min and max. */
extern const struct plain_column job_core_columns[], gpu_columns[], gpu_detail_columns[];

/* The same for members of a node's families of metrics, which have no id in the catalogue. */
extern const struct member_column {
    const char *name, *unit, *series;
    enum metric_kind kind;
    double weight;
} member_columns[];

/* Of PREFIX0, PREFIX12, PREFIXavg and the like; else that of the whole name. */
size_t column_prefix_length(const char *name);
/* A new string: the name of the series that hold a user's column, or group of columns. */
char *column_metric_name(const char *column, bool is_counter);
/* The unit of an axis that has `so_far`, or NULL at first, and gains a line in `unit`. */
const char *column_common_unit(const char *so_far, const char *unit);
