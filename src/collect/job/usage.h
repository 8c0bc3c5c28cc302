/* The cumulative counters that a process passes on to whoever waits for it. */
#pragma once

#include <stdint.h>

enum usage_kind {
    USAGE_CPU_NS,
    USAGE_SYSTEM_NS,
    USAGE_FAULTS,
    /* For these, the kernel adds a child's count to its parent's own. */
    USAGE_READ_BYTES,
    USAGE_WRITE_BYTES,
    USAGE_READ_CALLS,
    USAGE_WRITE_CALLS,
    USAGE_READ_CHARS,
    USAGE_WRITTEN_CHARS,
    USAGE_KINDS,
};

#define USAGE_FIRST_IO USAGE_READ_BYTES

struct usage {
    int64_t of[USAGE_KINDS];
};

static inline void usage_add(struct usage *sum, const struct usage *more)
{
    for (int kind = 0; kind < USAGE_KINDS; kind++)
        sum->of[kind] += more->of[kind];
}

static inline struct usage usage_since(const struct usage *now, const struct usage *before)
{
    struct usage growth;
    for (int kind = 0; kind < USAGE_KINDS; kind++)
        growth.of[kind] = now->of[kind] - before->of[kind];
    return growth;
}
