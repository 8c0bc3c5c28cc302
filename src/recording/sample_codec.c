#include "recording/sample_codec.h"

#include <string.h>

#define FLAG_HAS_TOGGLES 1U

static void extend(struct sample_state *state, size_t count)
{
    while (state->values.count < count)
        *ARRAY_ADD(state->values) = (struct sample_value){0};
}

/* Returns its offset, since the buffer may move. */
static size_t put_bitmap(struct buffer *out, size_t bits)
{
    size_t offset = out->length, length = (bits + 7) / 8;
    memset(buffer_reserve(out, length), 0, length);
    buffer_resize(out, offset + length);
    return offset;
}

static void set_bit(struct buffer *out, size_t bitmap, size_t bit)
{
    ((unsigned char *)out->bytes)[bitmap + bit / 8] |= (unsigned char)(1U << bit % 8);
}

static bool has_bit(const unsigned char *bitmap, size_t bit)
{
    return (bitmap[bit / 8] >> bit % 8) & 1;
}

static void put_difference(struct buffer *out, struct sample_state *state,
                           const struct snapshot *snapshot)
{
    size_t count = snapshot->series.count;
    const struct series *series = snapshot->series.items;
    extend(state, count);
    struct sample_value *values = state->values.items;
    bool toggles = false;
    for (size_t id = 0; id < count; id++)
        toggles |= series[id].present != values[id].present;

    wire_put_unsigned(out, (uint64_t)snapshot->time_us - state->time_us);
    wire_put_unsigned(out, count << 1 | (toggles ? FLAG_HAS_TOGGLES : 0));
    size_t toggled = toggles ? put_bitmap(out, count) : 0;
    size_t changed = put_bitmap(out, count);
    for (size_t id = 0; id < count; id++) {
        uint64_t difference = (uint64_t)series[id].value - values[id].steps;
        if (series[id].present != values[id].present)
            set_bit(out, toggled, id);
        if (difference) {
            set_bit(out, changed, id);
            wire_put_signed(out, (int64_t)difference);
        }
        values[id] = (struct sample_value){(uint64_t)series[id].value, series[id].present};
    }
    state->time_us = (uint64_t)snapshot->time_us;
    state->index = snapshot->index;
}

void sample_encode(struct buffer *out, struct sample_state *state, const struct snapshot *snapshot)
{
    buffer_append_byte(out, snapshot->index & 0xFF);
    put_difference(out, state, snapshot);
}

void sample_encode_key(struct buffer *out, struct sample_state *state,
                       const struct snapshot *snapshot)
{
    state->values.count = 0;
    state->time_us = 0;
    wire_put_unsigned(out, snapshot->index);
    wire_put_signed(out, snapshot->start_epoch_us);
    put_difference(out, state, snapshot);
}

static bool apply_changes(struct text changes, const unsigned char *changed, size_t count,
                          uint64_t sign, struct sample_value *values)
{
    const unsigned char *next = (const unsigned char *)changes.start, *end = next + changes.length;
    for (size_t first = 0; first < count; first += 8) {
        unsigned bits =
            changed[first / 8] & (count - first < 8 ? (1U << (count - first)) - 1 : 0xFF);
        for (uint64_t change; bits; bits &= bits - 1) {
            if (!(next = wire_next_signed(next, end, &change)))
                return false;
            values[first + __builtin_ctz(bits)].steps += sign * change;
        }
    }
    return true;
}

static bool apply_difference(struct wire_input *in, struct sample_state *state, uint64_t sign)
{
    state->time_us += sign * wire_get_unsigned(in);
    uint64_t count_and_flag = wire_get_unsigned(in);
    uint64_t count = count_and_flag >> 1;
    if (count > SNAPSHOT_MAX_SERIES)
        return false;
    size_t bitmap_bytes = (count + 7) / 8;
    const unsigned char *toggled =
        count_and_flag & FLAG_HAS_TOGGLES ? wire_get_bytes(in, bitmap_bytes) : NULL;
    const unsigned char *changed = wire_get_bytes(in, bitmap_bytes);
    if (in->failed)
        return false;
    if (state->filter) {
        extend(state, state->filter->count);
        sample_filter_apply(state->filter, in, count, toggled, changed, sign, state->values.items);
        return !in->failed;
    }
    extend(state, count);
    struct sample_value *values = state->values.items;
    for (size_t id = 0; toggled && id < count; id++)
        values[id].present ^= has_bit(toggled, id);
    return apply_changes(in->rest, changed, count, sign, values);
}

bool sample_has_index(struct text payload, uint64_t index)
{
    return payload.length && (unsigned char)payload.start[0] == (index & 0xFF);
}

bool sample_apply(struct text payload, struct sample_state *state, enum sample_direction direction)
{
    struct wire_input in = {.rest = payload};
    uint64_t sign = direction == SAMPLE_FORWARD ? 1 : UINT64_MAX;
    wire_get_bytes(&in, 1);
    state->index += sign;
    return apply_difference(&in, state, sign);
}

bool sample_decode_key(struct text payload, struct sample_state *state)
{
    struct wire_input in = {.rest = payload};
    state->values.count = 0;
    state->time_us = 0;
    state->index = wire_get_unsigned(&in);
    state->start_epoch_us = wire_get_signed(&in);
    return apply_difference(&in, state, 1);
}

uint64_t sample_peek_step_us(struct text payload)
{
    struct wire_input in = {.rest = payload};
    wire_get_bytes(&in, 1);
    return wire_get_unsigned(&in);
}

bool sample_peek_key(struct text payload, uint64_t *index, uint64_t *time_us,
                     int64_t *start_epoch_us)
{
    struct wire_input in = {.rest = payload};
    *index = wire_get_unsigned(&in);
    *start_epoch_us = wire_get_signed(&in);
    *time_us = wire_get_unsigned(&in);
    return !in.failed;
}

void sample_state_publish(const struct sample_state *state, struct snapshot *snapshot)
{
    snapshot_extend(snapshot, state->values.count);
    struct series *series = snapshot->series.items;
    EACH (value, state->values) {
        series->value = (int64_t)value->steps;
        series++->present = value->present;
    }
    for (size_t id = state->values.count; id < snapshot->series.count; id++, series++) {
        series->value = 0;
        series->present = false;
    }
    snapshot->index = state->index;
    snapshot->time_us = (int64_t)state->time_us;
    snapshot->start_epoch_us = state->start_epoch_us;
}

void sample_state_free(struct sample_state *state)
{
    sample_filter_free(state->filter);
    free(state->values.items);
    *state = (struct sample_state){0};
}
