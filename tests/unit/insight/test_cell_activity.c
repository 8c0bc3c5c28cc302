/* What the live meter says that a cell is doing. */
#include "insight/cell_activity.h"
#include "support/fixture.h"

static const char *judge(struct signal_row row, double gpu_load)
{
    struct cell_activity activity = {0};
    double signals[JOB_SIGNAL_COUNT];
    for (size_t id = 0; id < JOB_SIGNAL_COUNT; id++)
        signals[id] = row.values[id] > 0 ? row.values[id] : NAN;
    cell_activity_add(&activity, signals, 0.5, gpu_load);
    assert_null(activity.key);
    cell_activity_add(&activity, signals, 0.5, gpu_load);
    assert_close(activity.cores, row.cpu_cores);
    return activity.key;
}

#define assert_activity(key, gpu_load, ...)                                                        \
    assert_string_equal(judge((struct signal_row){__VA_ARGS__}, gpu_load), key)

static void a_wait_is_named_only_if_it_rivals_the_work(void **state)
{
    (void)state;
    assert_activity("storage", NAN, .cpu_cores = 1, .split_computing = 1, .split_storage = 0.6F);
    assert_activity("computing", NAN, .cpu_cores = 4, .split_computing = 4, .split_storage = 1);
    assert_activity("system", NAN, .cpu_cores = 1, .split_system = 1);
    assert_activity("paging", NAN, .split_storage = 1, .delay_paging = 1);
    assert_activity("locks", NAN, .split_locks = 1, .delay_locks = 1);
    assert_activity("gil", NAN, .cpu_cores = 1, .split_computing = 1, .split_locks = 1,
                    .delay_gil = 1);
    assert_activity("gpu", 0.9, .split_no_work = 2);
    assert_activity("no_work", 0.1, .split_no_work = 2, .split_network = 0.1F);
}

static void unknown_time_is_a_wait_only_if_the_cores_were_idle(void **state)
{
    (void)state;
    assert_activity("computing", NAN, .cpu_cores = 2, .split_system = 0.25F,
                    .split_unknown = 1.75F);
    assert_activity("unknown", NAN, .split_unknown = 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_is_named_only_if_it_rivals_the_work),
        cmocka_unit_test(unknown_time_is_a_wait_only_if_the_cores_were_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
