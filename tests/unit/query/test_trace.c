#include "support/fixture.h"

#include <math.h>

#include "query/trace.h"

static void a_long_trace_keeps_its_spike_its_dip_its_gap_and_its_mean(void **state)
{
    (void)state;
    struct trace trace = {0};
    *ARRAY_ADD(trace.columns) = (struct column){.name = "value"};
    for (int second = 0; second <= 86400; second++) {
        double value = second == 12345 ? 99 : second == 70001 ? -7 : 10;
        if (second <= 40000 || second >= 43600)
            trace_add(&trace, second, second == 43600, &value);
    }
    assert_in_range(trace.rows.count, TRACE_MAX_ROWS / 4, TRACE_MAX_ROWS);
    assert_close(trace_most(&trace, 0), 99);
    assert_close(trace_end_s(&trace), 86400);

    double least = INFINITY, sum = 0, weight_s = 0;
    int gaps = 0;
    for (size_t i = 0; i < trace.rows.count; i++) {
        const struct trace_row *row = &trace.rows.items[i];
        least = fmin(least, row->cells[0].least);
        sum += row->cells[0].mean * row->cells[0].weight_s;
        weight_s += row->cells[0].weight_s;
        gaps += row->after_gap;
        assert_true(row->end_s <= 40000 || row->begin_s >= 43600);
    }
    assert_close(least, -7);
    assert_close(sum - 10 * weight_s, 89 - 17);
    assert_int_equal(gaps, 1);
    trace_free(&trace);
}

static void rows_have_one_width_despite_jitter(void **state)
{
    (void)state;
    struct trace trace = {0};
    *ARRAY_ADD(trace.columns) = (struct column){.name = "value"};
    for (int second = 0; second <= 86400; second++)
        trace_add(&trace, second + second % 7 * 1e-3, false, &(double){1});
    for (size_t i = 0; i + 1 < trace.rows.count; i++)
        assert_true(fabs(trace.rows.items[i].end_s - trace.rows.items[i].begin_s - 128) < 1.1);
    trace_free(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_trace_keeps_its_spike_its_dip_its_gap_and_its_mean),
        cmocka_unit_test(rows_have_one_width_despite_jitter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
