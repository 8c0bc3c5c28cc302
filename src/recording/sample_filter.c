#include "recording/sample_filter.h"

#include <endian.h>
#include <string.h>

#include "base/alloc.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

struct sample_filter *sample_filter_new(const size_t *ids, size_t count)
{
    struct sample_filter *filter = alloc_zeroed(1, sizeof *filter);
    size_t words = ids[count - 1] / 64 + 1;
    *filter = (struct sample_filter){count, words, alloc_zeroed(words, sizeof *filter->mask),
                                     alloc_zeroed(64 * words, sizeof *filter->positions)};
    for (size_t i = 0; i < count; i++) {
        filter->mask[ids[i] / 64] |= UINT64_C(1) << ids[i] % 64;
        filter->positions[ids[i]] = (uint32_t)i;
    }
    return filter;
}

static uint64_t word_at(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

static uint64_t bitmap_word(const unsigned char *bitmap, size_t word, size_t bits)
{
    size_t left = bits - 64 * word;
    if (left >= 64)
        return word_at(bitmap + 8 * word);
    unsigned char last[8] = {0};
    memcpy(last, bitmap + 8 * word, (left + 7) / 8);
    return word_at(last) & ((UINT64_C(1) << left) - 1);
}

static size_t sum_of_bytes(uint64_t word)
{
    return word * EACH_BYTE(1) >> 56;
}

/* The builtin is a call, unless the build is for a known CPU. */
static size_t count_bits(uint64_t word)
{
    word -= word >> 1 & EACH_BYTE(0x55);
    word = (word & EACH_BYTE(0x33)) + (word >> 2 & EACH_BYTE(0x33));
    return sum_of_bytes((word + (word >> 4)) & EACH_BYTE(0x0F));
}

/* Each varint has one byte without the high bit. */
static const unsigned char *skip_varints(const unsigned char *next, const unsigned char *end,
                                         size_t count)
{
    for (; count >= 8 && end - next >= 8; next += 8)
        count -= sum_of_bytes(~word_at(next) >> 7 & EACH_BYTE(1));
    for (; count && next < end; next++)
        count -= *next < 0x80;
    return next;
}

void sample_filter_apply(const struct sample_filter *filter, struct wire_input *in,
                         size_t series_count, const unsigned char *toggled,
                         const unsigned char *changed, uint64_t sign, struct sample_value *values)
{
    const unsigned char *next = (const unsigned char *)in->rest.start,
                        *end = next + in->rest.length;
    size_t unwanted = 0;
    for (size_t word = 0; next && word < filter->words && 64 * word < series_count; word++) {
        const uint32_t *positions = filter->positions + 64 * word;
        uint64_t turned = toggled ? bitmap_word(toggled, word, series_count) : 0;
        for (turned &= filter->mask[word]; turned; turned &= turned - 1)
            values[positions[__builtin_ctzll(turned)]].present ^= true;

        uint64_t bits = bitmap_word(changed, word, series_count), change = 0;
        uint64_t others = bits & ~filter->mask[word];
        for (bits &= filter->mask[word]; next && bits; bits &= bits - 1) {
            uint64_t before = others & (bits ^ (bits - 1));
            if (before | unwanted) {
                next = skip_varints(next, end, unwanted + count_bits(before));
                others ^= before;
                unwanted = 0;
            }
            next = wire_next_signed(next, end, &change);
            values[positions[__builtin_ctzll(bits)]].steps += sign * change;
        }
        unwanted += count_bits(others);
    }
    in->failed |= !next;
}

void sample_filter_free(struct sample_filter *filter)
{
    if (!filter)
        return;
    free(filter->mask);
    free(filter->positions);
    free(filter);
}
