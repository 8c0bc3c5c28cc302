/* Units, and small sums. */
#pragma once

#include <math.h>
#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t at_least_zero(int64_t value)
{
    return max64(value, 0);
}

/* Sums of times are rounded so, since the samples' times are no finer. */
static inline double to_microseconds(double seconds)
{
    return round(seconds * 1e6) / 1e6;
}

/* NaN stays NaN. */
static inline double not_below_zero(double value)
{
    return value < 0 ? 0 : value;
}

/* NaN only if both are. */
static inline double add_known(double sum, double more)
{
    return isnan(more) ? sum : isnan(sum) ? more : sum + more;
}
