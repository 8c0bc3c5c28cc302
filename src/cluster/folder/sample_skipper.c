#include "cluster/folder/sample_skipper.h"

#include <math.h>
#include <string.h>

#include "query/points.h"

void sample_skipper_init(struct sample_skipper *skipper, const struct snapshot *narrow,
                         int64_t slot_s)
{
    *skipper =
        (struct sample_skipper){.snapshot = *narrow, .slot_s = slot_s, .applies = slot_s > 1};
    EACH (series, narrow->series)
        skipper->applies &=
            series->kind == METRIC_COUNTER && series->scale != SERIES_REAL && !series->has_clock;
}

static struct held_sample *sample_at(struct sample_skipper *skipper, size_t number)
{
    return &skipper->ring[number % COUNT_OF(skipper->ring)];
}

static bool is_whole_seconds(int64_t span_us)
{
    double span_s = points_without_jitter((double)span_us / 1e6);
    return span_s >= 1 && span_s == rint(span_s);
}

/* A rise from 0 can be a driver's way back; see query/steps.c. */
static bool only_rises(const struct sample_state *before, const struct sample_state *now)
{
    bool is_odd = false;
    for (size_t i = 0; i < now->values.count; i++) {
        struct sample_value old = before->values.items[i], value = now->values.items[i];
        is_odd |= (old.present != value.present) | (value.steps < old.steps) |
                  (!old.steps & (value.steps != 0)) | (bool)(value.steps >> 63);
    }
    return !is_odd;
}

const struct snapshot *sample_skipper_drain(struct sample_skipper *skipper)
{
    if (skipper->settled == skipper->added)
        return NULL;
    sample_state_publish(&sample_at(skipper, skipper->settled++)->state, &skipper->snapshot);
    return &skipper->snapshot;
}

/* The next sample's point must be able to stand for both, and be alone in its second. */
static bool can_leave_out_oldest(struct sample_skipper *skipper)
{
    const struct held_sample *oldest = sample_at(skipper, skipper->settled);
    const struct held_sample *next = sample_at(skipper, skipper->settled + 1);
    return oldest->is_steady && next->is_steady &&
           sample_at(skipper, skipper->settled + 2)->is_later &&
           oldest->second / skipper->slot_s == next->second / skipper->slot_s &&
           is_whole_seconds((int64_t)next->state.time_us - skipper->snapshot.time_us);
}

const struct snapshot *sample_skipper_add(struct sample_skipper *skipper,
                                          const struct sample_state *state, int64_t second,
                                          bool is_later)
{
    if (!skipper->applies) {
        sample_state_publish(state, &skipper->snapshot);
        return &skipper->snapshot;
    }
    const struct sample_state *before = &sample_at(skipper, skipper->added - 1)->state;
    struct held_sample *held = sample_at(skipper, skipper->added);
    struct sample_state *copy = &held->state;
    ARRAY_RESERVE(copy->values, copy->values.count = state->values.count);
    memcpy(copy->values.items, state->values.items,
           state->values.count * sizeof *copy->values.items);
    copy->index = state->index;
    copy->time_us = state->time_us;
    copy->start_epoch_us = state->start_epoch_us;
    held->second = second;
    held->is_later = is_later;
    held->is_steady = skipper->added && is_later &&
                      is_whole_seconds((int64_t)(state->time_us - before->time_us)) &&
                      only_rises(before, state);
    if (++skipper->added - skipper->settled < 3)
        return NULL;
    if (!can_leave_out_oldest(skipper))
        return sample_skipper_drain(skipper);
    skipper->settled++;
    return NULL;
}

void sample_skipper_free(struct sample_skipper *skipper)
{
    for (size_t i = 0; i < COUNT_OF(skipper->ring); i++)
        sample_state_free(&skipper->ring[i].state);
}
