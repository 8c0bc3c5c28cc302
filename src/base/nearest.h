/* Finds what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

/* Zero, but for `typed`, before the first candidate. */
struct nearest {
    const char *typed;
    const char *best; /* NULL if none is close */
    size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *candidate);
