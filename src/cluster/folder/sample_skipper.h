/* Leaves out the samples of counters that change nothing in a slot's total.
 *
 * While counters only rise and ticks come on time, the points of a slot add up to the one point
 * that its last sample would give alone. That spares most of the work on the counters of many
 * cores. */
#pragma once

#include "recording/sample_codec.h"

struct held_sample {
    struct sample_state state;
    int64_t second;
    bool is_later;  /* in another second than the sample before */
    bool is_steady; /* that too, whole seconds later, and no counter did anything but rise */
};

struct sample_skipper {
    struct snapshot snapshot; /* it borrows the series and the metadata */
    int64_t slot_s;
    bool applies;
    struct held_sample ring[4];
    size_t added, settled; /* samples so far; the others are held */
};

void sample_skipper_init(struct sample_skipper *skipper, const struct snapshot *narrow,
                         int64_t slot_s);
/* `second` never goes back. Both return the next sample that counts, or NULL if there is none yet.
 */
const struct snapshot *sample_skipper_add(struct sample_skipper *skipper,
                                          const struct sample_state *state, int64_t second,
                                          bool is_later);
const struct snapshot *sample_skipper_drain(struct sample_skipper *skipper);
void sample_skipper_free(struct sample_skipper *skipper);
