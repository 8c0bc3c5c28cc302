/* The one table of what DCGM's, PCM's and node_exporter's metrics are to us. */
#pragma once

#include "cluster/scrape/result.h"

enum mapping_quirk {
    MAPPING_PLAIN,
    MAPPING_ZERO_IS_ABSENT, /* the exporter says 0 where the hardware has no such sensor */
    MAPPING_REASON_BITS,
    MAPPING_BY_SOCKET, /* of PCM's levels, the sockets are kept and not their sum */
    MAPPING_DROPPED,
};

struct mapping {
    const char *pattern;
    enum metric_id metric; /* METRIC_COUNT if it keeps its name */
    enum metric_kind kind; /* only then */
    double unit;           /* the exporter's, in ours */
    const char *label, *value;
    enum mapping_quirk quirk;
};

/* Where two rows give one series, the earlier stands. */
extern const struct mapping mappings[];
extern const size_t mapping_count;

/* NULL if no row fits. */
const struct mapping *mapping_find(const char *name);
/* A sample of the row's metric, without labels. */
struct scraped mapping_apply(const struct mapping *row, struct scraped_value value);
/* Whether node_exporter's device only repeats the traffic of others. */
bool mapping_is_stacked(const struct scraped *sample);
