/* How recordings that have the same series in one slot of time count once; see docs/stores.md.
 * clickhouse/sql_series.c has the same rule in SQL. */
#pragma once

#include <math.h>
#include <stdint.h>

struct tally {
    double total, duration_s; /* the total is of value times duration */
};

/* The number of the recording that an agent keeps of its node. Any other tells the rest apart. */
#define NODE_RECORDING 0
#define SEVERAL_RECORDINGS UINT32_MAX

/* One series in one slot. Zero is an empty one. */
struct overlap {
    struct tally tally;
    uint32_t recording;
};

static inline void tally_add(struct tally *sum, struct tally more, double share)
{
    sum->total += more.total * share;
    sum->duration_s += more.duration_s * share;
}

static inline void overlap_add(struct overlap *slot, struct tally tally, uint32_t recording)
{
    if (slot->tally.duration_s == 0 ||
        (recording == NODE_RECORDING && slot->recording != NODE_RECORDING)) {
        *slot = (struct overlap){tally, recording};
    } else if (recording == NODE_RECORDING || slot->recording != NODE_RECORDING) {
        tally_add(&slot->tally, tally, 1);
        slot->recording = slot->recording == recording ? recording : SEVERAL_RECORDINGS;
    }
}

/* What counts of a slot that is `length_s` long. */
static inline struct tally overlap_count(const struct overlap *slot, double length_s)
{
    struct tally tally = slot->tally;
    double share = slot->recording == SEVERAL_RECORDINGS && tally.duration_s > 0
                       ? fmin(length_s / tally.duration_s, 1)
                       : 1;
    return (struct tally){.total = tally.total * share, .duration_s = tally.duration_s * share};
}
