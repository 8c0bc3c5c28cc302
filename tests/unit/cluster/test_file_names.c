#include "support/fixture.h"

#include "cluster/agent/file_names.h"

/* 2001-09-09 01:46:40 UTC. */
#define NOW_MS 1000000000000

static void assert_next(struct file_names *names, int64_t now_ms, const char *expected)
{
    char *name = file_names_add(names, "job-a-1", now_ms);
    assert_string_equal(name, expected);
    free(name);
}

static void a_clock_that_is_set_back_repeats_no_name(void **state)
{
    struct fixture *fixture = *state;
    fixture_write(fixture, "job-a-1-20010909T014637.250Z.jvr", "of an earlier agent");
    struct file_names names = {0};
    file_names_load(&names, fixture->root);
    assert_next(&names, NOW_MS, "job-a-1-20010909T014640.000Z.jvr");
    assert_next(&names, NOW_MS, "job-a-1-20010909T014640.001Z.jvr");
    assert_next(&names, NOW_MS + 5000, "job-a-1-20010909T014645.000Z.jvr");
    assert_next(&names, NOW_MS, "job-a-1-20010909T014640.002Z.jvr");
    assert_next(&names, NOW_MS - 2750, "job-a-1-20010909T014637.251Z.jvr");

    file_names_remove(&names, "job-a-1-20010909T014645.000Z.jvr");
    assert_next(&names, NOW_MS + 5000, "job-a-1-20010909T014645.000Z.jvr");
    free(names.times_ms.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(a_clock_that_is_set_back_repeats_no_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
