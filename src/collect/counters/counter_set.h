/* Many perf counters, added up into a few series that start at 0. */
#pragma once

#include "collect/collector.h"
#include "collect/counters/perf.h"

#define COUNTER_GROUP_SIZE 3
#define COUNTER_OUTPUTS 2

struct counted_event {
    struct perf_code code;
    struct {
        enum metric_id metric;
        int weight; /* steps of the metric for each event; 0 ends the list */
    } outputs[COUNTER_OUTPUTS];
};

/* The events of one ratio, so that they cover the same time. Larger groups may never fit. An event
 * without outputs ends it. */
struct counter_group {
    struct counted_event events[COUNTER_GROUP_SIZE];
};

/* The collector's state. */
struct counter_set {
    const char *collector; /* its open() sets this */
    ARRAY(struct counter_sum) sums;
    ARRAY(struct open_counter) counters;
};

/* Opens all of the group or, leaving errno, none of it. */
bool counter_set_add(struct counter_set *set, const struct counter_group *group,
                     struct perf_target target, const char *const *labels, struct snapshot *out);
/* These two are the collector's own. */
bool counter_set_sample(void *state, struct tick *tick, struct error *why);
void counter_set_close(void *state);
