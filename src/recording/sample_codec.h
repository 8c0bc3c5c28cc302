/* The payloads of samples and key frames.
 *
 * A sample is a difference from the one before, and a key frame is a difference from nothing.
 * Differences can be undone, so a reader can work back from the key frame that follows damage. */
#pragma once

#include "base/buffer.h"
#include "recording/sample_filter.h"
#include "recording/snapshot.h"

/* Zero is the state before the first sample. */
struct sample_state {
    uint64_t index;
    uint64_t time_us;
    int64_t start_epoch_us;
    ARRAY(struct sample_value) values;
    /* If set, only its series are decoded, and `values` holds just them. The state owns it. */
    struct sample_filter *filter;
};

enum sample_direction {
    SAMPLE_FORWARD,
    SAMPLE_BACKWARD,
};

/* Both bring `state` up to the snapshot. */
void sample_encode(struct buffer *out, struct sample_state *state, const struct snapshot *snapshot);
void sample_encode_key(struct buffer *out, struct sample_state *state,
                       const struct snapshot *snapshot);

/* Whether the payload's sequence number fits a sample with this index. */
bool sample_has_index(struct text payload, uint64_t index);
bool sample_apply(struct text payload, struct sample_state *state, enum sample_direction direction);
bool sample_decode_key(struct text payload, struct sample_state *state);

/* These two read no values. */
uint64_t sample_peek_step_us(struct text payload);
bool sample_peek_key(struct text payload, uint64_t *index, uint64_t *time_us,
                     int64_t *start_epoch_us);

void sample_state_publish(const struct sample_state *state, struct snapshot *snapshot);
void sample_state_free(struct sample_state *state);
