/* The three plain tables that jobstats keeps: their columns, and reading them back. */
#pragma once

#include "base/error.h"
#include "query/trace.h"

#define STATS_LOG_MAX_LINE_BYTES 4096
#define STATS_LOG_MAX_DEVICES 256

enum stats_log_kind {
    STATS_LOG_CPU,
    STATS_LOG_GPU, /* one row for each GPU at each time */
    STATS_LOG_IO,
    STATS_LOG_KINDS,
};

struct stats_column {
    const char *name, *unit;
    const char *source; /* a column of a view; a prefix in the GPU log */
    bool of_node;       /* from the system level, not the job's */
    double factor;
    bool spans_interval;
    const char *limit_name; /* a further column, for the source's limit; may be NULL */
};

struct stats_log_layout {
    const char *name;                   /* as in stats_NAME.JOBID.log */
    const struct stats_column *columns; /* ends with a NULL name */
};

extern const struct stats_log_layout stats_log_layouts[STATS_LOG_KINDS];

struct stats_device {
    char id[96], number[16], name[96]; /* "" where the log does not say */
    struct trace trace;
};

struct stats_log {
    ARRAY(struct stats_device) devices; /* one, but for the GPU log */
    char job[48];                       /* "ARRAY_TASK" for an array's task */
    char started[40];
    struct error damage; /* what was passed over; "" if nothing was */
};

/* The file may be gzipped, and may end in mid-line. `max_rows` 0 reads all. */
bool stats_log_read(struct stats_log *log, const char *path, enum stats_log_kind kind,
                    size_t max_rows, struct error *why);
void stats_log_free(struct stats_log *log);
