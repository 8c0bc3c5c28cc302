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
    assert_close(trace_between(&trace, 0, 0, trace_end_s(&trace)).most, 99);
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

#define SAMPLES 600

struct sample {
    double time_s, value;
};

static void add_random_samples(struct trace *trace, struct sample *samples, unsigned *seed)
{
    int gap_odds = 2 + rand_r(seed) % 200;
    double time_s = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        bool after_gap = rand_r(seed) % gap_odds == 0;
        time_s += (1 + rand_r(seed) % 1000) * (after_gap ? 1 : 1e-3);
        double value = rand_r(seed) % 10 ? ldexp(rand_r(seed) % 201 - 100, rand_r(seed) % 30) : NAN;
        samples[i] = (struct sample){time_s, value};
        trace_add(trace, time_s, after_gap, &value);
    }
}

static bool is_same(double one, double other)
{
    return one == other || (isnan(one) && isnan(other));
}

static void each_row_of_any_trace_has_the_extremes_of_its_own_samples(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 100; round++) {
        unsigned seed = round;
        struct sample samples[SAMPLES], *next = samples;
        struct trace trace = {.max_rows = 8 + round * 4};
        *ARRAY_ADD(trace.columns) = (struct column){.name = "value"};
        add_random_samples(&trace, samples, &seed);
        assert_in_range(trace.rows.count, 1, trace.max_rows);
        EACH (row, trace.rows) {
            double least = NAN, most = NAN;
            for (; next < samples + SAMPLES && next->time_s <= row->end_s; next++) {
                assert_true(next->time_s >= row->begin_s);
                least = fmin(least, next->value);
                most = fmax(most, next->value);
            }
            if (!is_same(row->cells->least, least) || !is_same(row->cells->most, most))
                fail_msg("seed %u, at %g s", round, row->end_s);
        }
        assert_ptr_equal(next, samples + SAMPLES);
        trace_free(&trace);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_trace_keeps_its_spike_its_dip_its_gap_and_its_mean),
        cmocka_unit_test(rows_have_one_width_despite_jitter),
        cmocka_unit_test(each_row_of_any_trace_has_the_extremes_of_its_own_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
