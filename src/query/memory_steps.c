#include "query/memory_steps.h"

#include "base/number.h"

#define MAX_TIME_US (UINT64_C(1) << 60)
#define MAX_KIB (UINT64_C(1) << 40)

static void hold(struct memory_step_reader *reader, size_t id, struct memory_change now)
{
    ARRAY_RESERVE(reader->held, id + 1);
    struct memory_change *held = &reader->held.items[id];
    if (held->bytes > 0)
        *ARRAY_ADD(reader->step.changes) =
            (struct memory_change){held->node, held->owner, -held->bytes};
    if (now.bytes > 0)
        *ARRAY_ADD(reader->step.changes) = now;
    *held = now;
}

static int by_holder(const void *left, const void *right)
{
    const struct memory_change *a = left, *b = right;
    return memory_holder_compare(a->node, a->owner, b->node, b->owner);
}

/* A new generation takes away and gives back what each stack holds, which must come to nothing. */
static void deliver(struct memory_step_reader *reader)
{
    struct memory_step *step = &reader->step;
    struct memory_change *items = step->changes.items;
    ARRAY_SORT(step->changes, by_holder);
    size_t kept = 0;
    EACH (change, step->changes) {
        if (kept && by_holder(&items[kept - 1], change) == 0)
            items[kept - 1].bytes += change->bytes;
        else
            items[kept++] = *change;
    }
    step->changes.count = kept;
    reader->sink(reader->context, step);
    step->changes.count = 0;
}

static void read_step(struct memory_step_reader *reader, struct wire_input *in)
{
    for (uint64_t id = 0, more; (more = wire_get_unsigned(in));) {
        uint64_t kib = wire_get_unsigned(in);
        id += more;
        if (in->failed || id >= STACK_MAX_IDS || kib > MAX_KIB)
            continue;
        struct stack_samples stack =
            stack_reader_find(reader->stacks, SOURCE_MEMORY, reader->generation, 2 * id);
        double bytes = stack.node == FLAME_ROOT ? 0 : (double)kib * KIB;
        hold(reader, id, (struct memory_change){stack.node, stack.owner, bytes});
    }
}

void memory_step_reader_take(struct memory_step_reader *reader, const struct record *record)
{
    struct wire_input in = {.rest = record->payload};
    if (record->type != RECORD_MEMORY_STEPS || wire_get_fixed(&in, 1) != SOURCE_MEMORY)
        return;
    uint32_t generation = (uint32_t)wire_get_unsigned(&in);
    for (size_t id = 0; generation != reader->generation && id < reader->held.capacity; id++)
        hold(reader, id, (struct memory_change){0});
    reader->generation = generation;
    for (uint64_t time_us = 0; in.rest.length && !in.failed;) {
        uint64_t later_us = wire_get_unsigned(&in);
        if (later_us > MAX_TIME_US - time_us)
            return;
        time_us += later_us;
        reader->step.time_us = max64(reader->step.time_us, (int64_t)time_us);
        read_step(reader, &in);
        deliver(reader);
    }
}

void memory_step_reader_free(struct memory_step_reader *reader)
{
    free(reader->held.items);
    free(reader->step.changes.items);
}
