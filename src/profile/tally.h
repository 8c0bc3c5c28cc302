/* Counts one sampler's stacks by slices of time, and writes the counts as records.
 *
 * A stack keeps its own time until it is told where time is cut, so a cut is exact however late
 * the stack or the word of it comes. */
#pragma once

#include "profile/stack_table.h"

struct tally {
    struct stack_table table;
    int64_t period_ns;
    int64_t origin_ns; /* the recording's time 0 */
    uint32_t weight;   /* how many periods the next stacks stand for */
    uint64_t lost;     /* since the last cut; the caller adds its own */
    struct buffer out; /* records; the caller empties it */

    ARRAY(struct sighting) pending;
    int64_t cut_us, renewed_us;
};

void tally_init(struct tally *tally, enum stack_source source, int frequency_hz);
/* A new one starts a new recording. */
void tally_set_origin(struct tally *tally, int64_t origin_ns);
stack_sink tally_add;
/* Writes the counts up to this time. With `renews`, what follows rests on no earlier record. */
void tally_cut(struct tally *tally, int64_t until_us, bool renews);
void tally_free(struct tally *tally);
