/* What each series amounts to over a whole recording, in constant memory. */
#pragma once

#include "metric/derived.h"
#include "query/steps.h"

/* NaN where the series never had a value. */
struct total {
    double last, least, most;
    double mean;         /* over time */
    double growth, rate; /* of a counter */
    double covered_s;    /* the time that `mean` or `growth` is over; never NaN */
};

/* Zero is the state before the first sample. */
struct totals {
    struct steps steps;
    ARRAY(struct running_total) of;
};

void totals_add(struct totals *totals, const struct snapshot *snapshot);
struct total totals_of_series(const struct totals *totals, size_t id);
/* Of the first series that has this metric and these labels. */
struct total totals_find(const struct totals *totals, const struct snapshot *snapshot,
                         enum metric_id metric, const char *const *labels);
/* The growth of all such series together, but for stacked ones. */
double totals_sum_growth(const struct totals *totals, const struct snapshot *snapshot,
                         enum metric_id metric, const char *const *labels);
/* A figure over the whole recording, from the counters with these labels. */
double totals_derive(const struct totals *totals, const struct snapshot *snapshot,
                     const struct derived *figure, const char *const *labels);
void totals_free(struct totals *totals);
