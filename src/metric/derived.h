/* The figures that are worked out from hardware counters, defined once for every reader. */
#pragma once

#include <stddef.h>

#include "metric/catalogue.h"

struct derived {
    enum metric_id metric;
    enum metric_id numerator;
    const char *summary_key;
    size_t divisor_count;       /* with none, it is per second */
    enum metric_id divisors[2]; /* their sum divides it */
};

#define DERIVED_COUNT 5

extern const struct derived derived_figures[DERIVED_COUNT];

/* The figure that a counter goes into; NULL for other metrics. */
const struct derived *derived_from(enum metric_id counter);
