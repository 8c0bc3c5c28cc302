#include "support/fixture.h"

#include <math.h>

#include "cluster/alert/packed_trace.h"

#define COLUMNS 4

static void assert_same(double packed, double plain)
{
    assert_true(isnan(plain) ? isnan(packed) : fabs(packed - plain) <= 1e-4 * fabs(plain));
}

static void a_trace_that_is_packed_between_samples_ends_as_one_that_is_not(void **state)
{
    (void)state;
    struct trace plain = {.max_rows = 32}, packed = {.max_rows = 32};
    struct buffer bytes = {0};
    for (int column = 0; column < COLUMNS; column++) {
        trace_add_column(&plain, &(struct column){0});
        trace_add_column(&packed, &(struct column){0});
    }
    for (int second = 0; second < 2000; second++) {
        if (second % 7 == 0) {
            packed_trace_pack(&packed, &bytes);
            packed_trace_unpack(&packed, &bytes);
        }
        double values[COLUMNS] = {NAN, 5, second % 13, 1e9 + 1e6 * second};
        double time_s = second + (second >= 900 ? 300 : 0);
        trace_add(&plain, time_s, second == 900, values);
        trace_add(&packed, time_s, second == 900, values);
    }
    assert_int_equal(packed.rows.count, plain.rows.count);
    for (size_t row = 0; row < plain.rows.count; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            struct trace_cell one = packed.rows.items[row].cells[column];
            struct trace_cell other = plain.rows.items[row].cells[column];
            assert_same(one.least, other.least);
            assert_same(one.most, other.most);
            assert_same(one.mean, other.mean);
        }
    }
    packed_trace_pack(&packed, &bytes);
    assert_true(bytes.length < plain.rows.count * COLUMNS * sizeof(struct trace_cell) / 4);
    buffer_free(&bytes);
    trace_free(&packed);
    trace_free(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_that_is_packed_between_samples_ends_as_one_that_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
