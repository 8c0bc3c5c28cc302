#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "support/profile_run.h"

#define SPLIT PROFILED("profiled_split")
#define CASES PROFILED("profiled_cases")
#define TRUNCATED "*;...;*"

static void an_ordinary_user_sees_the_true_shares(void **state)
{
    struct profile *profile = *state;
    const char *program = profile_copy(profile, SPLIT, "split");
    profile->options.frequency_hz = 499;
    profile_drop_privilege();
    profile_run(profile, COMMAND(program, "mixed", "1000"));
    assert_percent(profile, "split;_start;*;main;heavy*", 65, 75);
    assert_percent(profile, "split;_start;*;main;light*", 25, 35);
}

static void stacks_come_in_order_of_monotonic_time(void **state)
{
    struct profile *profile = *state;
    int64_t latest_ns = clock_now_ns();
    profile_run(profile, COMMAND(SPLIT, "phases", "100"));
    bool has_seen_light = false;
    EACH (stack, profile->stacks) {
        assert_in_range(stack->time_ns, latest_ns, clock_now_ns());
        latest_ns = stack->time_ns;
        has_seen_light |= strstr(stack->names, ";light") != NULL;
        assert_false(has_seen_light && strstr(stack->names, ";heavy"));
    }
    assert_true(has_seen_light);
}

static void stacks_of_xz_reach_its_start(void **state)
{
    struct profile *profile = *state;
    need(file_is_on_path("xz"), "xz is not installed");
    profile->options = (struct native_options){.frequency_hz = 999};
    profile_run(profile, COMMAND("xz", "--stdout", "--threads=1", PROFILED("test_native_stacks")));
    assert_percent(profile, "xz;xz+0x*;__libc_start_main;*", 95, 100);
    assert_percent(profile, TRUNCATED, 0, 5);
}

static void threads_outlive_the_first_and_keep_its_name(void **state)
{
    profile_run(*state, COMMAND(CASES, "threads"));
    assert_percent(*state, "profiled_cases;*;in_thread*", 85, 100);
    assert_percent(*state, TRUNCATED, 0, 5);
}

static void short_children_are_named_after_they_are_gone(void **state)
{
    struct profile *profile = *state;
    profile->options.stack_bytes = 1024;
    profile_spawn(profile, COMMAND(CASES, "children", SPLIT, "phases", "3"));
    profile_open(profile);
    profile_continue(profile, false);
    profile_drain(profile);
    assert_percent(profile, "profiled_cases;_start;*;main;children*;in_child*", 30, 65);
    assert_percent(profile, "profiled_split;_start;*;main;heavy*", 15, 50);
    assert_int_equal(profile_count(profile, "profiled_split;*profiled_cases:*"), 0);

    /* The processes share their files, and are freed. */
    assert_in_range(native_counts(profile->native).files, 2, 12);
    assert_int_equal(native_counts(profile->native).processes, 21);
    for (int i = 0; i < 100 && native_counts(profile->native).processes; i++) {
        clock_sleep_ns(50 * NS_PER_MS);
        profile_drain(profile);
    }
    assert_int_equal(native_counts(profile->native).processes, 0);
}

static void a_library_replaces_one_that_was_closed(void **state)
{
    profile_run(*state, COMMAND(CASES, "plugins", PROFILED("libprofiled_first.so"),
                                PROFILED("libprofiled_second.so")));
    assert_percent(*state, "*;main;plugins;plugin_run;first_work*", 30, 70);
    assert_percent(*state, "*;main;plugins;plugin_run;second_work*", 30, 70);
}

static void the_vdso_is_unwound(void **state)
{
    profile_run(*state, COMMAND(CASES, "vdso"));
    assert_percent(*state, "*;\\[vdso]:*", 10, 100);
    assert_percent(*state, "*;_start;*;main;read_clock*", 90, 100);
}

static void a_handler_leads_to_what_it_interrupted(void **state)
{
    struct profile *profile = *state;
    profile->options.stack_bytes = PROFILE_DEFAULT_STACK_BYTES;
    profile_run(profile, COMMAND(CASES, "signal"));
    assert_percent(profile, "*;_start;*;main;take_signal;*;in_handler*", 90, 100);
    assert_percent(profile, "*;\\[signal];in_handler*", 90, 100);
}

static void generated_code_is_left_by_its_frame_pointer(void **state)
{
    profile_run(*state, COMMAND(CASES, "jit"));
    assert_percent(*state, "*;main;generated_code;\\[anonymous]+0x0", 90, 100);
}

static void a_stack_beyond_the_copy_is_marked(void **state)
{
    struct profile *profile = *state;
    profile->options.stack_bytes = PROFILE_DEFAULT_STACK_BYTES;
    profile_run(profile, COMMAND(CASES, "large"));
    /* On aarch64 the return address is at the near end of the frame, so one more caller is found.
     */
    assert_percent(profile, "*;...;*large_frame;under_large_frame*", 90, 100);

    profile->options.stack_bytes = PROFILE_MAX_STACK_BYTES;
    profile_run(profile, COMMAND(CASES, "large"));
    assert_percent(profile, "*;_start;*;main;large_frame;under_large_frame*", 90, 100);
}

static void of_too_many_frames_the_innermost_are_kept(void **state)
{
    struct profile *profile = *state;
    profile->options.stack_bytes = PROFILE_MAX_STACK_BYTES;
    profile_run(profile, COMMAND(CASES, "deep", "1100"));
    assert_percent(profile, "*;...;recurse;*;recurse;spin*", 90, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROFILE_TEST(an_ordinary_user_sees_the_true_shares),
        PROFILE_TEST(stacks_come_in_order_of_monotonic_time),
        PROFILE_TEST(stacks_of_xz_reach_its_start),
        PROFILE_TEST(threads_outlive_the_first_and_keep_its_name),
        PROFILE_TEST(short_children_are_named_after_they_are_gone),
        PROFILE_TEST(a_library_replaces_one_that_was_closed),
        PROFILE_TEST(the_vdso_is_unwound),
        PROFILE_TEST(a_handler_leads_to_what_it_interrupted),
        PROFILE_TEST(generated_code_is_left_by_its_frame_pointer),
        PROFILE_TEST(a_stack_beyond_the_copy_is_marked),
        PROFILE_TEST(of_too_many_frames_the_innermost_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
