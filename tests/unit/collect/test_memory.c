/* When a set's memory is measured, and what a measurement changes. The command is process 100. */
#include "support/fixture.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/job/memory.h"

#define PROCESS(...) fixture_write_process(fixture, (struct fake_process){__VA_ARGS__})
#define COMMAND(...) PROCESS(.pid = 100, .parent = FIXTURE_MONITOR, __VA_ARGS__)
#define CHILD(number, ...) PROCESS(.pid = (number), .parent = 100, __VA_ARGS__)
#define FORK(number, ...) CHILD(number, .stack_address = 100, __VA_ARGS__)
#define ROLLUP(pid, ...) fixture_write(fixture, "proc/" #pid "/smaps_rollup", __VA_ARGS__)
#define PAGES(mib) ((mib)*MIB / sysconf(_SC_PAGESIZE))

static struct fixture *fixture;
static struct process_set set;
static struct memory memory;

static void look(void)
{
    struct tick *tick = &fixture->tick;
    tick->first = !tick->now_ns;
    tick->now_ns += NS_PER_SECOND;
    process_set_refresh(&set, tick);
    process_set_drop_gone(&set);
    process_set_discover(&set, tick);
}

/* Returns the MiB of this tick, once what it has started is done. */
static int64_t next(void)
{
    look();
    memory_update(&memory, &set, &fixture->tick, true);
    while ((memory.pass && !memory.pass->done) ||
           (memory.segments.scan && !memory.segments.scan->done))
        sched_yield();
    return memory.bytes / MIB;
}

static int set_up(void **state)
{
    fixture_set_up(state);
    fixture = *state;
    fixture->job.root = 100;
    fixture->job.mode = JOB_ATTACHED;
    COMMAND(.anonymous_mib = 1);
    process_set_init(&set, fixture->root, &fixture->job, MEMBERS_OF_TREE, NULL);
    memory = (struct memory){0};
    next();
    return 0;
}

static int tear_down(void **state)
{
    memory_free(&memory);
    process_set_free(&set);
    return fixture_tear_down(state);
}

static void an_ordinary_job_is_never_measured(void **state)
{
    (void)state;
    fixture->tick.node.shared_bytes = 300 * MIB;
    COMMAND(.anonymous_mib = 900, .shared_mib = 300, .cpu_ticks = 9);
    assert_int_equal(next(), 1200);
    assert_true(!memory.pass && !memory.segments.scan);
}

static void non_dumpable_programs_add_up_and_their_forks_share(void **state)
{
    (void)state;
    CHILD(101, .is_non_dumpable = true, .anonymous_mib = 100);
    CHILD(102, .is_non_dumpable = true, .anonymous_mib = 200);
    assert_int_equal(next(), 301);
    /* With huge pages, it has grown by more than its faults explain. */
    PROCESS(.pid = 103, .parent = 102, .is_non_dumpable = true, .has_not_executed = true,
            .anonymous_mib = 250, .faults = 25);
    assert_int_equal(next(), 351);
    assert_null(memory.pass);
}

static void pages_that_are_mapped_during_a_pass_count_once(void **state)
{
    (void)state;
    COMMAND(.shared_mib = 1024);
    CHILD(101, .shared_mib = 100);
    look();
    CHILD(101, .shared_mib = 1024);
    ROLLUP(100, "Pss: 1 kB\nPss_Shmem: %d kB\n", (1024 - 50) * 1024);
    ROLLUP(101, "Pss: 1 kB\nPss_Shmem: %d kB\n", 512 * 1024);
    memory_update(&memory, &set, &fixture->tick, true);
    while (!memory.pass->done)
        sched_yield();
    assert_int_equal(next(), 1024);
    assert_in_range(memory.measured_bytes / MIB, 974, 1024);
}

static void growth_waits_a_tick_if_the_node_has_freed_pages_lazily(void **state)
{
    (void)state;
    fixture_write(fixture, "proc/vmstat", "pglazyfree %" PRId64 "\n", PAGES(5000));
    COMMAND(.anonymous_mib = 100);
    ROLLUP(100, "Pss: 102400 kB\nLazyFree: 0 kB\n");
    assert_int_equal(next(), 1);
    assert_int_equal(next(), 100);
    assert_null(memory.pass);
}

static void lazily_freed_pages_count_again_once_they_are_used(void **state)
{
    (void)state;
    fixture_write(fixture, "proc/vmstat", "pglazyfree %" PRId64 "\n", PAGES(80));
    COMMAND(.anonymous_mib = 100);
    ROLLUP(100, "Pss: 102400 kB\nPrivate_Clean: 81920 kB\nLazyFree: 81920 kB\n");
    assert_int_equal(next(), 20);
    assert_int_equal(next(), 20);
    ROLLUP(100, "Pss: 102400 kB\nLazyFree: 0 kB\n");
    COMMAND(.anonymous_mib = 100, .cpu_ticks = 9);
    next();
    assert_int_equal(next(), 100);
}

static void a_detached_segment_counts_for_its_creator_until_it_is_removed(void **state)
{
    (void)state;
    static const char row[] = "0 1 600 9 %d 9 %d 7 7 7 7 0 0 0 %" PRId64 " 0\n";
    char mine[99], attached[99], others[99];
    snprintf(mine, sizeof mine, row, 100, 0, 70 * MIB);
    snprintf(attached, sizeof attached, row, 100, 1, 20 * MIB);
    snprintf(others, sizeof others, row, 999, 0, 10 * MIB);
    fixture_write(fixture, "proc/sysvipc/shm", "key shmid\n%s%s%s", mine, attached, others);
    fixture->tick.node.shared_bytes = 100 * MIB;
    next();
    assert_int_equal(next(), 71);
    fixture->tick.node.shared_bytes = 30 * MIB;
    assert_int_equal(next(), 1);
}

static void start_large_forks(void)
{
    COMMAND(.anonymous_mib = 8192);
    ROLLUP(100, "Pss: 8388608 kB\n");
    ROLLUP(101, "Pss: 8388608 kB\n");
}

/* At 14 ms a GiB, 8 GiB take 0.5% of 22.4 s. */
static void a_large_process_that_runs_is_not_stalled_before_it_has_earned_that(void **state)
{
    (void)state;
    start_large_forks();
    for (int second = 1; second <= 23; second++) {
        FORK(101, .anonymous_mib = 8192, .cpu_ticks = second, .faults = PAGES(8192));
        assert_int_equal(next(), 8192);
        assert_int_equal(memory.pass != NULL, second == 23);
    }
    assert_int_equal(next(), 16384);
}

static void a_large_process_that_sleeps_is_measured_at_once(void **state)
{
    (void)state;
    start_large_forks();
    FORK(101, .anonymous_mib = 8192, .faults = PAGES(8192));
    next();
    assert_int_equal(next(), 16384);
}

static void a_stall_is_paid_for_before_the_next(void **state)
{
    (void)state;
    struct process busy = {.changed = true, .own_cpu_step_ns = 1, .memory.anonymous_bytes = GIB};
    struct pss_entry entry = {.runs = true,
                              .reading_ns = 50 * NS_PER_MS,
                              .share = {.known = true, .resident = busy.memory}};
    process_list processes = {.items = &(struct process *){&busy}, .count = 1};
    struct stall_budget budget = {0};
    stall_budget_charge(&budget, &(struct pss_pass){.entries = {.items = &entry, .count = 1}});
    assert_false(stall_budget_allows(&budget, processes, 19 * NS_PER_SECOND));
    assert_true(stall_budget_allows(&budget, processes, 20 * NS_PER_SECOND));
}

static void swap_and_hugetlb_pages_count_once_and_apart(void **state)
{
    (void)state;
    COMMAND(.anonymous_mib = 1, .swap_mib = 100, .hugetlb_mib = 74);
    FORK(101, .anonymous_mib = 1, .swap_mib = 120, .hugetlb_mib = 84);
    CHILD(102, .anonymous_mib = 1, .swap_mib = 5);
    ROLLUP(100, "Pss: 512 kB\nPrivate_Hugetlb: 10240 kB\nSwapPss: 61440 kB\n");
    ROLLUP(101, "Pss: 512 kB\nPrivate_Hugetlb: 20480 kB\nSwapPss: 81920 kB\n");
    next();
    assert_int_equal(memory.estimate.swap_bytes, 125 * MIB);
    assert_int_equal(memory.estimate.hugetlb_bytes, 84 * MIB);
    assert_int_equal(next(), 2);
    assert_int_equal(memory.estimate.swap_bytes, 145 * MIB);
    assert_int_equal(memory.estimate.hugetlb_bytes, 94 * MIB);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_ordinary_job_is_never_measured),
        TEST(non_dumpable_programs_add_up_and_their_forks_share),
        TEST(pages_that_are_mapped_during_a_pass_count_once),
        TEST(growth_waits_a_tick_if_the_node_has_freed_pages_lazily),
        TEST(lazily_freed_pages_count_again_once_they_are_used),
        TEST(a_detached_segment_counts_for_its_creator_until_it_is_removed),
        TEST(a_large_process_that_runs_is_not_stalled_before_it_has_earned_that),
        TEST(a_large_process_that_sleeps_is_measured_at_once),
        TEST(a_stall_is_paid_for_before_the_next),
        TEST(swap_and_hugetlb_pages_count_once_and_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
