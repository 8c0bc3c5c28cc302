/* Stacks that go through a tally and a file come back in the right spans. */
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "profile/tally.h"
#include "query/flame.h"
#include "recording/wire.h"
#include "support/fixture.h"

#define ORIGIN_NS (1000 * NS_PER_SECOND)

static void open_tally(struct tally *tally)
{
    tally_init(tally, SOURCE_NATIVE, 100);
    tally->origin_ns = ORIGIN_NS;
    wire_put_header(&tally->out);
    wire_put_record(&tally->out, RECORD_META, text_of("{\"profile\": {}}"));
}

static void add(struct tally *tally, int64_t time_us, const char *function)
{
    struct frame frame = {.function = function, .file = "", .module = ""};
    tally_add(tally, &(struct stack){.command = "job",
                                     .time_ns = ORIGIN_NS + time_us * NS_PER_US,
                                     .frames = &frame,
                                     .count = 1});
}

/* Frees the tally. */
static void read_back(struct tally *tally, const struct fixture *fixture, struct flame *flame)
{
    char *path = alloc_format("%s/job.jvr", fixture->root);
    struct error why;
    assert_true(file_replace(path, buffer_text(&tally->out), &why));
    struct reader *reader = reader_open(path, &why);
    flame_read_stacks(flame, 0, path, reader_snapshot(reader));
    reader_close(reader);
    tally_free(tally);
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
    struct tally tally;
    struct flame flame;
    open_tally(&tally);
    add(&tally, -5, "before");
    add(&tally, 150000, "second");
    add(&tally, 149999, "first");
    add(&tally, 20, "first");
    tally_cut(&tally, 150000, true);
    add(&tally, 150001, "second");
    tally_cut(&tally, 400000, false);
    flame_init(&flame);
    flame_add_span(&flame, 0, 150000);
    flame_add_span(&flame, 150000, 400000);
    read_back(&tally, *state, &flame);
    assert_int_equal(samples_of(&flame, 0, "first"), 2);
    assert_int_equal(samples_of(&flame, 1, "second"), 2);
    assert_int_equal(flame.counts.count, 2);
    flame_free(&flame);
}

static void ever_new_stacks_take_bounded_memory_and_none_is_lost(void **state)
{
    const int64_t count = 12000;
    struct tally tally;
    struct flame flame;
    open_tally(&tally);
    for (int64_t i = 0; i < count; i++) {
        char *function = alloc_format("%01000d%d", 0, (int)i);
        add(&tally, 1000 * i, function);
        free(function);
        if (i % 100 == 99)
            tally_cut(&tally, 1000 * (i - 10), false);
        assert_in_range(tally.table.definitions.bytes, 0, 9 * MIB);
    }
    tally_cut(&tally, 1000 * count, false);
    flame_init(&flame);
    flame_add_span(&flame, 0, INT64_MAX);
    read_back(&tally, *state, &flame);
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
