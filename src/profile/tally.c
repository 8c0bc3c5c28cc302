#include "profile/tally.h"

#include "base/clock.h"
#include "base/number.h"
#include "recording/wire.h"

/* Reached only if no cut comes for long, as when the monitor is stopped. */
#define MAX_PENDING 250000
/* A damaged definition costs no more than this much of the profile. */
#define GENERATION_US (INT64_C(900) * 1000000)

struct sighting {
    int64_t time_ns;
    uint32_t slice;
    uint32_t generation; /* its low bits */
    uint32_t key;        /* twice the stack's id, plus 1 if it was waiting */
    uint32_t weight;
};

void tally_init(struct tally *tally, enum stack_source source, int frequency_hz)
{
    *tally = (struct tally){
        .table.source = source, .period_ns = NS_PER_SECOND / frequency_hz, .weight = 1};
}

void tally_set_origin(struct tally *tally, int64_t origin_ns)
{
    if (origin_ns != tally->origin_ns)
        tally->cut_us = tally->renewed_us = 0;
    tally->origin_ns = origin_ns;
}

void tally_add(void *context, const struct stack *stack)
{
    struct tally *tally = context;
    uint32_t id =
        tally->pending.count < MAX_PENDING ? stack_table_add(&tally->table, stack, &tally->out) : 0;
    if (!id)
        tally->lost += tally->weight;
    else
        *ARRAY_ADD(tally->pending) =
            (struct sighting){.time_ns = stack->time_ns,
                              .generation = (uint32_t)tally->table.generation,
                              .key = 2 * id + (stack->kind == STACK_PYTHON_WAITING),
                              .weight = tally->weight};
}

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int in_order_of_writing(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return a->generation != b->generation ? compare(a->generation, b->generation)
           : a->slice != b->slice         ? compare(a->slice, b->slice)
                                          : compare(a->key, b->key);
}

/* Moves those up to this time to the end of `pending`, beyond its count, and returns how many. */
static size_t take_due(struct tally *tally, int64_t until_us)
{
    struct sighting *all = tally->pending.items;
    size_t kept = 0, count = 0;
    for (size_t i = 0; i < tally->pending.count; i++) {
        struct sighting one = all[i];
        int64_t time_us = (one.time_ns - tally->origin_ns) / NS_PER_US;
        if (time_us < tally->cut_us) /* from before the recording */
            continue;
        one.slice = (uint32_t)(time_us / STACK_SLICE_US);
        all[count++] = one;
        if (time_us >= until_us) {
            all[count - 1] = all[kept];
            all[kept++] = one;
        }
    }
    tally->pending.count = kept;
    if (count > kept)
        qsort(all + kept, count - kept, sizeof *all, in_order_of_writing);
    return count - kept;
}

/* Returns the first sighting that is not of this slice. */
static const struct sighting *put_slice(struct buffer *out, const struct sighting *first,
                                        const struct sighting *end)
{
    const struct sighting *at = first;
    for (uint32_t before = 0;
         at < end && at->slice == first->slice && at->generation == first->generation;) {
        const struct sighting *same = at;
        uint64_t count = 0;
        for (; at < end && in_order_of_writing(at, same) == 0; at++)
            count += at->weight;
        wire_put_unsigned(out, same->key - before);
        wire_put_unsigned(out, count);
        before = same->key;
    }
    wire_put_unsigned(out, 0);
    return at;
}

/* Writes those of one generation, and returns the first of the next. */
static const struct sighting *put_counts(struct tally *tally, int64_t until_us,
                                         const struct sighting *at, const struct sighting *end)
{
    struct buffer payload = {0};
    uint32_t generation = at < end ? at->generation : (uint32_t)tally->table.generation;
    buffer_append_byte(&payload, tally->table.source);
    wire_put_unsigned(&payload, generation);
    wire_put_unsigned(&payload, (uint64_t)tally->period_ns);
    wire_put_unsigned(&payload, (uint64_t)tally->cut_us);
    wire_put_unsigned(&payload, (uint64_t)(until_us - tally->cut_us));
    wire_put_unsigned(&payload, tally->lost);
    while (at < end && at->generation == generation) {
        wire_put_unsigned(&payload, at->slice - (uint64_t)tally->cut_us / STACK_SLICE_US);
        at = put_slice(&payload, at, end);
    }
    wire_put_record(&tally->out, RECORD_STACK_COUNTS, buffer_text(&payload));
    buffer_free(&payload);
    tally->lost = 0;
    return at;
}

/* Readers keep two generations. */
static bool may_renew(const struct tally *tally)
{
    EACH (one, tally->pending)
        if (one->generation != (uint32_t)tally->table.generation)
            return false;
    return true;
}

void tally_cut(struct tally *tally, int64_t until_us, bool renews)
{
    until_us = max64(until_us, tally->cut_us);
    ARRAY_RESERVE(tally->pending, 1);
    size_t count = take_due(tally, until_us);
    const struct sighting *at = tally->pending.items + tally->pending.count, *end = at + count;
    stack_table_write(&tally->table, &tally->out);
    while (at < end || tally->lost)
        at = put_counts(tally, until_us, at, end);
    tally->cut_us = until_us;
    bool is_due =
        stack_table_is_filling(&tally->table) || until_us - tally->renewed_us > GENERATION_US;
    if (renews || (is_due && may_renew(tally))) {
        stack_table_renew(&tally->table);
        tally->renewed_us = until_us;
    }
}

void tally_free(struct tally *tally)
{
    stack_table_free(&tally->table);
    buffer_free(&tally->out);
    free(tally->pending.items);
}
