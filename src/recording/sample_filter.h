/* Decodes some series of a sample, and passes over the others many at a time. */
#pragma once

#include "recording/wire.h"

struct sample_value {
    uint64_t steps; /* unsigned, so that differences wrap */
    bool present;
};

struct sample_filter {
    size_t count, words;
    uint64_t *mask;      /* a bit for each id */
    uint32_t *positions; /* by id */
};

/* The ids must rise, and there must be some. */
struct sample_filter *sample_filter_new(const size_t *ids, size_t count);
/* The bitmaps are of `series_count` bits, `toggled` may be NULL, and `in` is at the changes. */
void sample_filter_apply(const struct sample_filter *filter, struct wire_input *in,
                         size_t series_count, const unsigned char *toggled,
                         const unsigned char *changed, uint64_t sign, struct sample_value *values);
void sample_filter_free(struct sample_filter *filter);
