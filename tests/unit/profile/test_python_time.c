/* Running stacks of real interpreters add up to where their CPU time went. */
#include <string.h>

#include "base/file.h"
#include "support/python_lab.h"

/* The samples that hold one function of busy.py. */
struct share {
    const char *function;
    int line; /* if not 0, samples elsewhere in the function are left out */
    int64_t running, waiting, running_ns;
};

struct tally {
    const struct lab *lab;
    struct share shares[3];
    int64_t stacks, rootless;
};

static void add_to_share(struct share *share, const struct stack *stack, int64_t interval_ns)
{
    if (stack->kind == STACK_PYTHON_WAITING) {
        share->waiting++;
        return;
    }
    share->running++;
    share->running_ns += interval_ns;
}

static void count(void *context, const struct stack *stack)
{
    struct tally *tally = context;
    tally->stacks++;
    tally->rootless += strcmp(stack->frames[0].function, "<module>") != 0;
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
        for (struct share *share = tally->shares; share < tally->shares + 3; share++)
            if (share->function && strcmp(frame->function, share->function) == 0 &&
                strcmp(frame->file, BUSY) == 0 && (!share->line || frame->line == share->line))
                add_to_share(share, stack, tally->lab->interval_ns);
}

static struct share marked_share(const char *function)
{
    struct buffer script = {0};
    assert_true(file_read(&script, "%s", BUSY));
    char *mark = alloc_format("# %s\n", function), *end = strstr(script.bytes, mark);
    assert_non_null(end);
    struct share share = {.function = function, .line = 1};
    for (const char *c = script.bytes; c < end; c++)
        share.line += *c == '\n';
    free(mark);
    buffer_free(&script);
    return share;
}

static struct lab *start_busy(void **state, const char *mode)
{
    struct lab *lab = lab_of(state);
    lab_start(lab, lab->python, BUSY, mode);
    free(lab_listen(lab));
    struct tally ignored = {.lab = lab};
    while (!ignored.stacks)
        lab_sample(lab, count, &ignored);
    return lab;
}

static void seventy_and_thirty_come_out_within_five_points(void **state)
{
    struct lab *lab = start_busy(state, "mixed");
    struct tally tally = {.lab = lab, .shares = {marked_share("seventy"), marked_share("thirty")}};
    const struct share *seventy = &tally.shares[0], *thirty = &tally.shares[1];
    /* On a busy machine neighbouring samples are alike, so it takes many. */
    const int enough = 5000;
    while (seventy->running + thirty->running < enough)
        lab_sample(lab, count, &tally);
    assert_in_range(seventy->running, enough * 65 / 100, enough * 75 / 100);
}

static void only_time_on_a_cpu_counts_as_running(void **state)
{
    struct lab *lab = start_busy(state, "crowded");
    struct tally tally = {.lab = lab,
                          .shares = {{.function = "holds_gil"},
                                     {.function = "without_gil"},
                                     {.function = "wants_gil"}}};
    const struct share *holder = &tally.shares[0], *in_c = &tally.shares[1],
                       *waiter = &tally.shares[2];
    clockid_t clock;
    assert_int_equal(clock_getcpuclockid(lab->pid, &clock), 0);
    int64_t start_ns = clock_read_ns(clock), cpu_ns;
    do {
        lab_sample(lab, count, &tally);
        cpu_ns = clock_read_ns(clock) - start_ns;
    } while (cpu_ns < 300 * NS_PER_MS);
    /* Both are runnable all the time, so the kernel's state alone would give 200% or more. */
    assert_in_range(100 * (holder->running_ns + in_c->running_ns) / cpu_ns, 75, 125);
    assert_in_range(100 * in_c->running_ns / cpu_ns, 25, 75);
    assert_true(waiter->waiting > 0);
    assert_in_range(waiter->running, 0, 1);
}

static void a_thread_that_slept_long_is_seen_to_move(void **state)
{
    struct lab *lab = start_busy(state, "beside_sleeper");
    struct tally tally = {.lab = lab,
                          .shares = {{.function = "sleeper"}, {.function = "finished"}}};
    while (tally.shares[0].waiting < 200)
        lab_sample(lab, count, &tally);
    assert_int_equal(tally.shares[1].waiting, 0);
    lab_release(lab);
    while (!tally.shares[1].waiting)
        lab_sample(lab, count, &tally);
}

static void a_stack_that_changes_under_the_reader_stays_whole(void **state)
{
    struct lab *lab = start_busy(state, "restless");
    struct tally tally = {.lab = lab, .shares = {{.function = "numbers"}, {.function = "leaf"}}};
    while (tally.stacks < 500 || !tally.shares[1].running)
        lab_sample(lab, count, &tally);
    assert_in_range(tally.rootless, 0, tally.stacks / 100);
    /* How many walks lose the race depends on the machine's speed, but most must win it. */
    assert_in_range(python_count(lab->sampler).failed_walks, 0, tally.stacks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* tests/e2e/test_profile.py has each version. */
        LAB_TEST(seventy_and_thirty_come_out_within_five_points, "3.12"),
        LAB_TEST(only_time_on_a_cpu_counts_as_running, "3.10"),
        LAB_TEST(only_time_on_a_cpu_counts_as_running, "system"),
        LAB_TEST(a_thread_that_slept_long_is_seen_to_move, "system"),
        LAB_TEST_ON_FETCHED(a_stack_that_changes_under_the_reader_stays_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
