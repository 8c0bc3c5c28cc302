#include "collect/custom/readings.h"
#include "support/fixture.h"

/* LeakSanitizer judges the freeing. */
static void readings_are_recorded_and_then_freed_whole(void **state)
{
    struct fixture *fixture = *state;
    struct custom_rule rule = {.handler = HANDLER_AUTOMATIC, .scale = 1};
    struct custom_source source = {.rules = {.items = &rule, .count = 1}};
    struct readings readings = {.name = "rig", .source = &source};
    readings_add_lines(&readings, text_of("fan{side=\"a\"} 3\nfan{side=\"b\"} 4\nheat 60\n"), 5);
    assert_false(readings_record(&readings, 6, &fixture->snapshot));
    assert_true(readings_record(&readings, 5, &fixture->snapshot));
    double sum = 0;
    EACH (series, fixture->snapshot.series)
        sum += series_value(series);
    assert_close(sum, 67);
    readings_free(&readings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(readings_are_recorded_and_then_freed_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
