/* Stacks that go through a counter and a file come back in the right spans. */
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "profile/stack_counter.h"
#include "query/flame.h"
#include "recording/wire.h"
#include "support/fixture.h"

#define ORIGIN_NS (1000 * NS_PER_SECOND)

static void open_tally(struct stack_counter *counter)
{
    stack_counter_init(counter, SOURCE_NATIVE, 100);
    counter->origin_ns = ORIGIN_NS;
    wire_put_header(&counter->out);
    wire_put_record(&counter->out, RECORD_META, text_of("{\"profile\": {}}"));
}

static void add(struct stack_counter *counter, int64_t time_us, const char *function)
{
    struct frame frame = {.function = function, .file = "", .module = ""};
    stack_counter_add(counter, &(struct stack){.command = "job",
                                               .time_ns = ORIGIN_NS + time_us * NS_PER_US,
                                               .frames = &frame,
                                               .count = 1});
}

/* Frees the counter. */
static void read_back(struct stack_counter *counter, const struct fixture *fixture,
                      struct flame *flame)
{
    char *path = alloc_format("%s/job.jvr", fixture->root);
    struct error why;
    assert_true(file_replace(path, buffer_text(&counter->out), &why));
    struct reader *reader = reader_open(path, &why);
    flame_read(flame, 0, path, reader);
    reader_close(reader);
    stack_counter_free(counter);
    free(path);
}

static long samples_of(const struct flame *flame, size_t span, const char *function)
{
    double sum = 0;
    EACH (count, flame->counts) {
        uint32_t name = flame_function(flame, flame_node(flame, count->node)->function)->name;
        if (count->span == span && text_equals(text_of(flame_string(flame, name)), function))
            sum += count->of[STACK_NATIVE];
    }
    return lround(sum);
}

static void a_late_cut_divides_stacks_by_their_own_times(void **state)
{
    struct stack_counter counter;
    struct flame flame;
    open_tally(&counter);
    add(&counter, -5, "before");
    add(&counter, 150000, "second");
    add(&counter, 149999, "first");
    add(&counter, 20, "first");
    stack_counter_flush(&counter, 150000, true);
    add(&counter, 150001, "second");
    stack_counter_flush(&counter, 400000, false);
    flame_init(&flame);
    flame_add_span(&flame, 0, 150000);
    flame_add_span(&flame, 150000, 400000);
    read_back(&counter, *state, &flame);
    assert_int_equal(samples_of(&flame, 0, "first"), 2);
    assert_int_equal(samples_of(&flame, 1, "second"), 2);
    assert_int_equal(flame.counts.count, 2);
    flame_free(&flame);
}

static void ever_new_stacks_take_bounded_memory_and_none_is_lost(void **state)
{
    const int64_t count = 12000;
    struct stack_counter counter;
    struct flame flame;
    open_tally(&counter);
    for (int64_t i = 0; i < count; i++) {
        char *function = alloc_format("%01000d%d", 0, (int)i);
        add(&counter, 1000 * i, function);
        free(function);
        if (i % 100 == 99)
            stack_counter_flush(&counter, 1000 * (i - 10), false);
        assert_in_range(counter.table.definitions.bytes, 0, 9 * MIB);
    }
    stack_counter_flush(&counter, 1000 * count, false);
    flame_init(&flame);
    flame_add_span(&flame, 0, INT64_MAX);
    read_back(&counter, *state, &flame);
    assert_int_equal(flame.counts.count, count);
    flame_free(&flame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_late_cut_divides_stacks_by_their_own_times),
        FIXTURE_TEST(ever_new_stacks_take_bounded_memory_and_none_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
