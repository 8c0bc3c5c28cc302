/* The inside of a reader, for the files that make one. */
#pragma once

#include "recording/sample_codec.h"
#include "recording/scanner.h"

struct key_frame {
    off_t offset;
    uint64_t index, time_us;
};

struct reader {
    struct scanner scanner;
    ARRAY(struct key_frame) key_frames; /* of those that were there at the opening */
    uint64_t last_time_us;
    struct snapshot snapshot;
    struct sample_state state;
    json_t *end;
    off_t described_until;   /* metadata and definitions before this offset are loaded */
    off_t undecodable_until; /* samples before this offset lead to no key frame */
    bool chained;            /* `state` is the sample that the next difference applies to */
    bool is_narrow;          /* it leaves the values in `state` */
    bool started, has_meta, has_key_frame;

    off_t damaged_bytes, first_damage;
    uint64_t lost_samples;
    int64_t first_loss_us, last_loss_us;
    uint64_t undecoded_samples; /* intact, but with no key frame since the last sample given */
};

/* Takes in all of a record but a sample's values. */
void reader_take_in(struct reader *reader, const struct scanned *found);
