/* The live meter's warning, for made-up courses of memory. */
#include <math.h>

#include "insight/memory_trend.h"
#include "support/fixture.h"

#define MB 1e6

typedef double course(double time_s);

static double steady(double time_s)
{
    return 100 * MB * time_s;
}

static double stairs(double time_s)
{
    return 300 * MB * floor(time_s / 3);
}

static double one_step(double time_s)
{
    return time_s < 5 ? 0 : 4000 * MB;
}

static double saw(double time_s)
{
    return 500 * MB * fmod(time_s, 6);
}

static double leak_under_saw(double time_s)
{
    return saw(time_s) + 2 * MB * time_s;
}

static double rise_that_ends(double time_s)
{
    return steady(fmin(time_s, 20));
}

/* Also gives the number of times from `from_s` on at which there was a warning. */
static double follow(course *bytes, double every_s, double from_s, double until_s, double room,
                     int *warnings)
{
    struct memory_trend trend = {0};
    double left_s = NAN;
    *warnings = 0;
    for (int step = 0; step * every_s <= until_s; step++) {
        memory_trend_add(&trend, step * every_s, bytes(step * every_s));
        if (step * every_s >= from_s)
            *warnings += !isnan(left_s = memory_trend_seconds_left(&trend, room));
    }
    assert_true((double)trend.points.count * every_s < 2100);
    memory_trend_free(&trend);
    return left_s;
}

static void a_steady_rise_gives_the_time_that_is_left(void **state)
{
    (void)state;
    int warnings;
    assert_true(fabs(follow(steady, 0.125, 2, 2, 3000 * MB, &warnings) - 30) < 0.1);
    assert_true(fabs(follow(steady, 1, 4, 4, 3000 * MB, &warnings) - 30) < 0.1);
    assert_true(fabs(follow(stairs, 0.125, 20, 40, 3000 * MB, &warnings) - 30) < 10);
    assert_int_equal(warnings, 20 * 8 + 1);
    assert_true(fabs(follow(leak_under_saw, 0.25, 9000, 9000, 2000 * MB, &warnings) - 1000) < 100);
}

static void steps_saws_and_ended_or_brief_rises_give_no_warning(void **state)
{
    (void)state;
    int warnings;
    follow(one_step, 0.125, 0, 100, 100 * MB, &warnings);
    assert_int_equal(warnings, 0);
    follow(saw, 0.125, 7, 300, 100 * MB, &warnings);
    assert_int_equal(warnings, 0);
    follow(rise_that_ends, 0.125, 36, 200, 100 * MB, &warnings);
    assert_int_equal(warnings, 0);
    follow(steady, 0.125, 0, 5, 60000 * MB, &warnings);
    assert_int_equal(warnings, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_rise_gives_the_time_that_is_left),
        cmocka_unit_test(steps_saws_and_ended_or_brief_rises_give_no_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
