/* The built-in columns of docs/metrics.md, and how columns are named. */
#pragma once

#include <stddef.h>

#include "base/number.h"
#include "metric/catalogue.h"

#define PER_GIB (1.0 / (double)GIB)

/* Which of a metric's series make a column. */
enum column_source {
    FROM_JOB,   /* that of a job's level */
    FROM_LEVEL, /* that of any level: a hardware counter, with the divisors of metric/derived.h */
    FROM_NODE,  /* the sum of the node's */
    FROM_NODE_MEAN,  /* their mean */
    FROM_NODE_MOST,  /* the highest of them */
    FROM_SCRATCH,    /* that of the disk under $TMPDIR */
    FROM_BUSY_CORES, /* the node's cores, times the share of their time that was busy */
    /* For these the name is the prefix of a group: PREFIX0, PREFIX1 and so on, with avg, min, max.
     */
    FROM_JOB_CORES,
    FROM_NODE_CORES,
    FROM_GPUS,
};

/* A gauge's value or a counter's rate, times `weight`. */
struct built_in_column {
    const char *name, *unit;
    enum column_source source;
    enum metric_id metric;
    double weight;
    const char *member;   /* where the metric is a family, the name of the series */
    const char *label[3]; /* a name and a value that the series must have, if any */
    bool is_always_there; /* even if the recording has no series for it */
    bool adds_up;         /* it is one more term of the column before */
};

/* In the order of a table. The last has no name. */
extern const struct built_in_column built_in_columns[];

/* Of PREFIX0, PREFIX12, PREFIXavg and the like; else that of the whole name. */
size_t column_prefix_length(const char *name);
/* A new string: the name of the series that hold a user's column, or group of columns. */
char *column_metric_name(const char *column, bool is_counter);
/* The unit of an axis that has `so_far`, or NULL at first, and gains a line in `unit`. */
const char *column_common_unit(const char *so_far, const char *unit);
