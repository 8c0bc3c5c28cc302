/* Samples as the kernel writes them to a ring, and as it never would. */
#include "profile/native/ring_record.h"
#include "support/fixture.h"

struct sample {
    struct perf_event_header header;
    uint32_t pid, thread;
    uint64_t time_ns, event_id, kernel_count, abi, stack_room, stack[2], stack_filled, spare;
};

static struct sample sample_with(uint64_t stack_room, uint64_t stack_filled)
{
    return (struct sample){.header = {.type = PERF_RECORD_SAMPLE, .size = sizeof(struct sample)},
                           .pid = 7,
                           .thread = 8,
                           .time_ns = 9,
                           .stack_room = stack_room,
                           .stack_filled = stack_filled};
}

static void a_stack_is_the_filled_part_of_its_room(void **state)
{
    (void)state;
    struct ring_record record;
    struct sample part = sample_with(16, 8), overfull = sample_with(16, 99);
    assert_true(ring_record_decode(&part.header, &record));
    assert_true(record.pid == 7 && record.thread == 8 && record.time_ns == 9);
    assert_ptr_equal(record.user.stack.start, part.stack);
    assert_int_equal(record.user.stack.length, 8);
    assert_true(ring_record_decode(&overfull.header, &record));
    assert_int_equal(record.user.stack.length, 16);
}

static void a_room_that_is_misaligned_or_too_large_is_refused(void **state)
{
    (void)state;
    static const uint64_t rooms[] = {1, 17, 32, UINT64_MAX - 7};
    struct ring_record record;
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        struct sample sample = sample_with(rooms[i], 8);
        assert_false(ring_record_decode(&sample.header, &record));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_the_filled_part_of_its_room),
        cmocka_unit_test(a_room_that_is_misaligned_or_too_large_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
