/* A named run of values, as tables and graphs show it. */
#pragma once

#include <stdbool.h>

#define COLUMN_NAME_SIZE 48

struct column {
    char name[COLUMN_NAME_SIZE];
    char device[COLUMN_NAME_SIZE]; /* such as "core 12"; "" if it is not about one device */
    const char *unit;
    double limit;         /* the most that is allowed; NaN if nothing binds it */
    bool limit_is_remote; /* only the size of the node, which a graph need not reach */
    bool spans_interval;  /* a mean since the sample before, not a value at one moment */
};
