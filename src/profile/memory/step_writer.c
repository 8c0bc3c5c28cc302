#include "profile/memory/step_writer.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "recording/wire.h"

/* A damaged record costs no more than this much of the profile. */
#define GENERATION_US (INT64_C(900) * 1000000)
#define MAX_STEPS_BYTES ((size_t)MIB)

struct held_change {
    int64_t time_ns, bytes;
    uint32_t key; /* a label, or within a step the table's id */
    struct memory_owner owner;
};

/* What one process has of a label's memory. */
struct label_share {
    struct share_key {
        uint32_t label;
        struct memory_owner owner;
    } key;
    int64_t bytes;
    UT_hash_handle hh;
};

void step_writer_init(struct step_writer *writer, struct labels *labels)
{
    *writer = (struct step_writer){.labels = labels, .table.source = SOURCE_MEMORY};
}

void step_writer_add(struct step_writer *writer, int64_t time_ns, uint32_t label,
                     struct memory_owner owner, int64_t bytes)
{
    struct held_change *last =
        writer->pending.count ? &writer->pending.items[writer->pending.count - 1] : NULL;
    if (last && last->time_ns == time_ns && last->key == label && last->owner.pid == owner.pid &&
        last->owner.rank_code == owner.rank_code)
        last->bytes += bytes;
    else
        *ARRAY_ADD(writer->pending) = (struct held_change){time_ns, bytes, label, owner};
}

static int by_key(const void *left, const void *right)
{
    const struct held_change *a = left, *b = right;
    return memory_holder_compare(a->key, a->owner, b->key, b->owner);
}

/* Leaves one change for each key and owner, in their order. */
static void join_step(struct step_writer *writer)
{
    struct held_change *items = writer->step.items;
    ARRAY_SORT(writer->step, by_key);
    for (size_t i = 1; i < writer->step.count; i++) {
        if (by_key(&items[i], &items[i - 1]) == 0) {
            items[i].bytes += items[i - 1].bytes;
            items[i - 1].bytes = 0;
        }
    }
    ARRAY_KEEP(one, writer->step, one->bytes != 0);
}

/* 0 if the table is full. */
static uint32_t define(struct step_writer *writer, const struct label *label,
                       struct memory_owner owner, struct buffer *out)
{
    uint32_t stack = packed_stack_get(buffer_text(&label->packed), &writer->unpacked)
                         ? stack_table_add(&writer->table, &writer->unpacked.stack, out)
                         : 0;
    return stack ? stack_table_add_holder(&writer->table, stack, owner) : 0;
}

static void change_share(struct step_writer *writer, struct label *label,
                         const struct held_change *change)
{
    struct share_key key = {label->id, change->owner};
    struct label_share *share;
    // NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash
    HASH_FIND(hh, writer->shares, &key, sizeof key, share);
    if (!share) {
        share = alloc_zeroed(1, sizeof *share);
        share->key = key;
        HASH_ADD(hh, writer->shares, key, sizeof key, share);
    }
    label->held_bytes += change->bytes;
    share->bytes += change->bytes;
    if (!share->bytes) {
        HASH_DEL(writer->shares, share);
        free(share);
    }
    // NOLINTEND(clang-analyzer-*)
}

static void end_record(struct step_writer *writer, struct buffer *out)
{
    stack_table_write(&writer->table, out);
    if (writer->steps.length)
        wire_put_record(out, RECORD_MEMORY_STEPS, buffer_text(&writer->steps));
    buffer_resize(&writer->steps, 0);
}

/* Of the changes in `step`, which are by label. */
static void put_step(struct step_writer *writer, int64_t time_us, struct buffer *out)
{
    join_step(writer);
    EACH (one, writer->step) {
        struct label *label = labels_find(writer->labels, one->key);
        change_share(writer, label, one);
        one->key = define(writer, label, one->owner, out);
    }
    join_step(writer);
    ARRAY_KEEP(one, writer->step, one->key);
    if (!writer->step.count)
        return;
    struct buffer *steps = &writer->steps;
    if (!steps->length) {
        buffer_append_byte(steps, SOURCE_MEMORY);
        wire_put_unsigned(steps, writer->table.generation);
        writer->written_us = 0;
    }
    time_us = max64(time_us, writer->written_us);
    wire_put_unsigned(steps, (uint64_t)(time_us - writer->written_us));
    writer->written_us = time_us;
    uint32_t before = 0;
    EACH (one, writer->step) {
        ARRAY_RESERVE(writer->held, one->key + 1);
        writer->held.items[one->key] += one->bytes;
        wire_put_unsigned(steps, one->key - before);
        wire_put_unsigned(steps, (uint64_t)(at_least_zero(writer->held.items[one->key]) / KIB));
        before = one->key;
    }
    wire_put_unsigned(steps, 0);
    writer->step.count = 0;
    if (steps->length > MAX_STEPS_BYTES)
        end_record(writer, out);
}

/* A reader starts each generation from nothing. */
static void restate(struct step_writer *writer, struct buffer *out)
{
    HASH_DRAIN (share, writer->shares) {
        *ARRAY_ADD(writer->step) = (struct held_change){
            .key = share->key.label, .owner = share->key.owner, .bytes = share->bytes};
        free(share);
    }
    for (struct label *label = writer->labels->by_id; label; label = label->hh.next)
        label->held_bytes = 0;
    put_step(writer, writer->renewed_us, out);
    writer->must_restate = false;
}

static int64_t time_of(const struct held_change *change, int64_t origin_ns)
{
    return at_least_zero((change->time_ns - origin_ns) / NS_PER_US);
}

/* Returns the first change of a later slice, or `due`. */
static size_t put_slice(struct step_writer *writer, size_t first, size_t due, int64_t origin_ns,
                        struct buffer *out)
{
    const struct held_change *all = writer->pending.items;
    int64_t slice = time_of(&all[first], origin_ns) / STACK_SLICE_US, sum = 0, highest = 0;
    size_t end = first, after_peak = first;
    while (end < due && time_of(&all[end], origin_ns) / STACK_SLICE_US == slice) {
        sum += all[end++].bytes;
        if (sum >= highest && (end == due || all[end].time_ns != all[end - 1].time_ns)) {
            highest = sum;
            after_peak = end;
        }
    }
    for (size_t i = first; i < end; i++) {
        *ARRAY_ADD(writer->step) = all[i];
        if (i + 1 == after_peak || i + 1 == end)
            put_step(writer, time_of(&all[i], origin_ns), out);
    }
    return end;
}

void step_writer_flush(struct step_writer *writer, int64_t origin_ns, int64_t until_us, bool renews,
                       struct buffer *out)
{
    if (writer->must_restate)
        restate(writer, out);
    size_t due = ARRAY_FIRST_WHERE(one, writer->pending, time_of(one, origin_ns) >= until_us);
    for (size_t first = 0; first < due;)
        first = put_slice(writer, first, due, origin_ns, out);
    ARRAY_KEEP(one, writer->pending, one >= writer->pending.items + due);
    end_record(writer, out);
    if (renews || stack_table_is_filling(&writer->table) ||
        until_us - writer->renewed_us > GENERATION_US) {
        stack_table_renew(&writer->table);
        free(writer->held.items);
        memset(&writer->held, 0, sizeof writer->held);
        writer->renewed_us = until_us;
        writer->must_restate = true;
    }
}

void step_writer_free(struct step_writer *writer)
{
    stack_table_free(&writer->table);
    HASH_DRAIN (share, writer->shares)
        free(share);
    free(writer->pending.items);
    free(writer->held.items);
    free(writer->step.items);
    free(writer->unpacked.frames.items);
    buffer_free(&writer->steps);
}
