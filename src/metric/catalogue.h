/* Every metric that jobvitals records, defined once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "metric/counter_metrics.h"
#include "metric/gpu_metrics.h"
#include "metric/job_metrics.h"
#include "metric/node_metrics.h"

/* Users' series have the labels "collector" and "column", and "device" if it is one of several. */
#define METRIC_CUSTOM_PREFIX "custom_"

enum metric_kind {
    METRIC_GAUGE = 0,
    METRIC_COUNTER = 1,
};

/* X(id, name, kind, unit, size of one stored step in that unit, help)
 * A name with a * is a family, whose members the kernel names. Narrower families come first. */
// clang-format off
#define METRIC_CATALOGUE(X) \
    JOB_METRICS(X) NODE_METRICS(X) GPU_METRICS(X) COUNTER_METRICS(X) \
    X(CUSTOM_COUNTER, METRIC_CUSTOM_PREFIX "*", COUNTER, "", 0, "A count from a collector in collectors.yaml") \
    X(CUSTOM_GAUGE, METRIC_CUSTOM_PREFIX "*", GAUGE, "", 0, "A value from a collector in collectors.yaml") \
    X(NAMED_COLUMN, "jobvitals_column", GAUGE, "", 0, "A column from a collector written in Python") \
    X(READING_TIME, "jobvitals_reading_time_seconds", GAUGE, "seconds", 1e-4, "When a collector with a pace of its own last read its counters") \
    X(SCRAPE_UP, "up", GAUGE, "", 1, "1 if the latest scrape of the target succeeded") \
    X(SCRAPE_DURATION, "scrape_duration_seconds", GAUGE, "seconds", 1e-6, "Time that the latest scrape took") \
    X(SCRAPE_SAMPLES, "scrape_samples_scraped", GAUGE, "", 1, "Samples that the target gave in the latest scrape") \
    X(COLLECTOR_UP, "jobvitals_collector_up", GAUGE, "", 1, "1 if the collector gave any value")
// clang-format on

enum metric_id {
#define X(id, ...) METRIC_##id,
    METRIC_CATALOGUE(X)
#undef X
    METRIC_COUNT
};

struct metric {
    const char *name;
    enum metric_kind kind;
    const char *unit;
    double scale;
    const char *help;
};

extern const struct metric metric_catalogue[METRIC_COUNT];

/* METRIC_COUNT for a name that this release does not know. */
enum metric_id metric_find(const char *name);

/* The others only tell of the source, and are there even when it gives nothing. */
static inline bool metric_is_measurement(enum metric_id metric)
{
    return metric != METRIC_COLLECTOR_UP && metric != METRIC_GPU_UP && metric != METRIC_GPU_INFO &&
           metric != METRIC_READING_TIME;
}

/* iowait can fall a little. It is then held, so that the same time is not counted twice. */
static inline bool counter_stepped_back(int64_t steps_before, double growth)
{
    return growth < 0 && -growth <= (double)steps_before / 100 + 2;
}

/* The entry for this name, or for its family; NULL if there is neither. */
const struct metric *metric_describe(const char *name, enum metric_kind kind);
