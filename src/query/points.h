/* A recording as the stores hold it: at most one point a second for each series, and counters as
 * rates. ClickHouse and the folder's store both start here, so they give the same numbers. */
#pragma once

#include "query/origin.h"
#include "query/steps.h"

#define POINTS_RATE_SUFFIX ":rate"

struct point_series {
    char *metric;
    char *labels;     /* a="b",c="d" by name, then job_id and run if they are not empty */
    size_t own_bytes; /* the length of `labels` before those two, and their comma */
    bool stacked;
    bool is_neighbours; /* of a GPU that a job's own monitor saw, but that the job did not have */
};

/* `value` is the time-weighted mean, so value * duration_s is a counter's exact growth.
 * A duration within 2 ms of whole seconds is those, since a tick's jitter would not compress. */
struct point {
    size_t series; /* the snapshot's id */
    int64_t second;
    double value, duration_s;
};

typedef ARRAY(struct point) point_list;

struct second_span {
    int64_t from_s, to_s; /* both are included */
};

typedef ARRAY(struct second_span) second_span_list;

#define POINTS_MOST_TAKEN_SPANS 32

struct points;

/* The wall-clock second of a time in the recording. */
static inline int64_t points_second_at(int64_t start_epoch_us, int64_t time_us)
{
    return (int64_t)((uint64_t)start_epoch_us + (uint64_t)time_us) / 1000000;
}

/* The spans in which an agent's earlier files have points, since its clock was set back. The last
 * second of each is free. The caller frees `items`. */
second_span_list points_taken_spans(const struct snapshot *snapshot);
/* A duration as points have it. */
double points_without_jitter(double duration_s);

/* Series that have the same name and labels give their points under the first one's id. */
struct points *points_new(void);
/* Appends the points of the seconds that this sample shows to be over. All values are finite. */
void points_add(struct points *points, const struct snapshot *snapshot, point_list *out);
/* Appends those of the last second, at the recording's end. */
void points_finish(struct points *points, point_list *out);
/* Appends them as they stand, and keeps the second open. */
void points_peek(const struct points *points, point_list *out);
/* The second of the latest sample, whose points are yet to come. */
int64_t points_second(const struct points *points);
/* It belongs to `points`. NULL for a series that gives no points, such as a clock. */
const struct point_series *points_series(struct points *points, const struct snapshot *snapshot,
                                         size_t id);
void points_free(struct points *points);
