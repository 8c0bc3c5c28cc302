/* A recording as the stores hold it: at most one point a second for each series, and counters as
 * rates. ClickHouse and the folder's store both start here, so they give the same numbers. */
#pragma once

#include "query/steps.h"

#define POINTS_RATE_SUFFIX ":rate"

/* Whose recording it is. It owns its strings. */
struct origin {
    char *host;
    char *job;       /* "" for a node's */
    char *run;       /* tells overlapping recordings of a host apart; "" for an agent's */
    uint64_t source; /* differs for each recording, and stays the same while it grows */
};

struct point_series {
    char *metric;
    char *labels;     /* a="b",c="d" by name, then job_id and run if they are not empty */
    size_t own_bytes; /* the length of `labels` before those two, and their comma */
    bool stacked;
};

/* `value` is the time-weighted mean, so value * duration_s is a counter's exact growth. */
struct point {
    size_t series; /* the snapshot's id */
    int64_t second;
    double value, duration_s;
};

typedef ARRAY(struct point) point_list;

struct points;

void origin_of(struct origin *origin, const struct snapshot *snapshot);
void origin_free(struct origin *origin);

struct points *points_new(const struct snapshot *snapshot);
/* Appends the points of the seconds that this sample shows to be over. All values are finite. */
void points_add(struct points *points, const struct snapshot *snapshot, point_list *out);
/* Appends those of the last second, at the recording's end. */
void points_finish(struct points *points, point_list *out);
/* It belongs to `points`. NULL for a series that gives no points, such as a clock. */
const struct point_series *points_series(struct points *points, const struct snapshot *snapshot,
                                         size_t id);
void points_free(struct points *points);
