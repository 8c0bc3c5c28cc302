/* The waits that no library's name gives away: spin loops, and calls that never sleep. */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "collect/spin/instructions.h"
#include "collect/spin/target.h"
#include "support/fixture.h"

/* From bytes in hexadecimal, with a `|` before the sampled instruction. The rest are traps. */
static struct code_window window_of(const char *bytes)
{
    struct code_window code;
    memset(&code, 0xcc, sizeof code);
    int at = CODE_WINDOW_MIDDLE;
    for (const char *letter = bytes; *letter != '|'; letter++)
        at -= *letter == ' ';
    for (char *end; *bytes; bytes = end)
        code.bytes[at++] = (uint8_t)strtol(bytes + strspn(bytes, " |"), &end, 16);
    return code;
}

static void only_a_loop_that_another_thread_must_end_spins(void **state)
{
    (void)state;
    static const struct {
        const char *name, *bytes;
        bool spins;
    } cases[] = {
        {"after pause", "f3 90 |ff c8 75 fa", true},
        {"while (!flag)", "|8b 07 85 c0 74 fa", true},
        {"the same, at its test", "8b 07 |85 c0 74 fa", true},
        {"while (count < awaited)", "48 8b 05 10 20 00 00 |48 39 c2 7f f4", true},
        {"two conditions", "|48 8b 03 4c 39 e0 7d 09 41 0f b6 45 00 84 c0 74 ef", true},
        {"a counted spin", "f3 90 8b 03 |83 f8 01 75 04 ff c9 75 f3", true},
        {"the same without pause", "66 90 8b 03 |83 f8 01 75 04 ff c9 75 f3", false},
        {"unoptimised", "48 8b 45 f8 |8b 00 85 c0 74 f6", true},
        {"a near jump", "|83 3f 00 0f 84 f7 ff ff ff", true},
        {"a list's walk", "|48 8b 3f 48 85 ff 75 f8", false},
        {"the same through two registers", "48 8b 07 |48 89 c7 48 85 c0 75 f5", false},
        {"a walk by index", "|8b 04 87 85 c0 75 f9", false},
        {"strlen", "48 ff c7 |80 3f 00 75 f8", false},
        {"a loop that stores", "|8b 07 89 06 85 c0 74 f8", false},
        {"a loop that calls", "e8 00 10 00 00 |83 3b 00 74 f6", false},
        {"for (;;)", "|eb fe", false},
        {"no loop", "|8b 07 85 c0 74 02", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct code_window code = window_of(cases[i].bytes);
        if (instructions_spin(&code, &(struct sampled_registers){0}) != cases[i].spins)
            fail_msg("%s", cases[i].name);
    }
}

static void an_atomic_operation_spins_only_if_it_failed_and_is_tried_again(void **state)
{
    (void)state;
    enum {
        ZERO = 0x40
    };
    static const struct {
        const char *name, *bytes;
        struct sampled_registers registers;
        bool spins;
    } cases[] = {
        {"a lock that was taken", "89 d0 86 07 |84 c0 75 f8", {{1}, 0}, true},
        {"one that was free", "89 d0 86 07 |84 c0 75 f8", {{0x100}, 0}, false},
        {"the same, with a pause", "89 d0 86 07 |84 c0 74 04 f3 90 eb f4", {{0}, 0}, false},
        {"one that is free at 1", "31 d2 87 17 |85 d2 74 f8", {{0, 0, 1}, 0}, false},
        {"that one, taken", "31 d2 87 17 |85 d2 74 f8", {{1}, 0}, true},
        {"a swap that failed", "31 c0 f0 0f b1 17 |75 f8", {{0}, 0}, true},
        {"one that succeeded", "31 c0 f0 0f b1 17 |75 f8", {{0}, ZERO}, false},
        {"an addition that failed", "8b 07 8d 50 01 f0 0f b1 17 |75 f5", {{0}, 0}, true},
        {"the same of doubles",
         "66 48 0f 6e c0 f2 0f 58 c1 66 48 0f 7e c2 f0 48 0f b1 17 |75 eb",
         {{0}, 0},
         true},
        {"a search for a free slot", "48 83 c7 04 31 c0 f0 0f b1 17 |75 f4", {{0}, 0}, false},
        {"a swap that is not repeated", "f0 0f b1 17 |75 02", {{0}, 0}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct code_window code = window_of(cases[i].bytes);
        if (instructions_spin(&code, &cases[i].registers) != cases[i].spins)
            fail_msg("%s", cases[i].name);
    }
}

static int call_number(const char *bytes)
{
    struct code_window code = window_of(bytes);
    return instructions_call_number(&code);
}

static void a_call_is_known_by_its_number_or_its_arguments(void **state)
{
    (void)state;
    assert_int_equal(call_number("b8 18 00 00 00 0f 05 |c3"), 24);
    assert_int_equal(call_number("b8 06 01 00 00 41 b8 02 00 00 00 0f 05 |c3"), 262);
    assert_int_equal(call_number("48 89 f8 0f 05 |c3"), -1);
    assert_int_equal(call_number("b8 18 00 00 00 |c3"), -1);
    assert_int_equal(call_kind_find(SYS_statx, 3, 0x7000), CALL_KIND_LOOKUP);
    assert_int_equal(call_kind_find(-1, (uint32_t)AT_FDCWD, 0x7000), CALL_KIND_LOOKUP);
    assert_int_equal(call_kind_find(-1, 0x7f0000001000, 0x81), CALL_KIND_LOCK);
    assert_int_equal(call_kind_find(-1, 5, 0x81), CALL_KIND_OTHER);
    assert_int_equal(call_kind_find(SYS_munmap, 0x7f0000001000, 0x80), CALL_KIND_OTHER);
}

/* A letter is a sample: w for work, s for a spin loop; F, L and X end a futex's call, a look-up and
 * another call. A dot is one that the kernel left out. */
static struct spin_amounts amounts_of(const char *samples, bool is_rank)
{
    struct tally tally = {0};
    int64_t unseen = 0;
    for (const char *at = samples; *at; at++) {
        struct sighting seen = {*at == 's' ? CODE_OWN : CODE_WORK, .ends_system_call = *at < 'a',
                                .call = *at == 'F'   ? CALL_KIND_LOCK
                                        : *at == 'L' ? CALL_KIND_LOOKUP
                                                     : CALL_KIND_OTHER};
        if (*at != '.')
            tally_add(&tally, seen, unseen);
        unseen = *at == '.' ? unseen + 1 : 0;
    }
    tally_end(&tally, unseen);
    return tally_estimate(&tally, 1 / (double)strlen(samples),
                          (struct thread_traits){.is_rank = is_rank});
}

/* Of two busy threads. `other_system_cores` is what their page faults do not explain. */
static struct spin_ratios ratios_of(const char *one, const char *other, double other_system_cores)
{
    struct spin_thread threads[] = {{.id = 1, .cores = 1, .found = amounts_of(one, false)},
                                    {.id = 2, .cores = 1, .found = amounts_of(other, false)}};
    struct spin_target target = {.pid = 1,
                                 .cores = 2,
                                 .system_cores = 1,
                                 .other_system_cores = other_system_cores,
                                 .threads = {threads, 2, 2}};
    spin_target_estimate(&target);
    return target.ratios;
}

static void threads_contend_only_if_all_of_them_spin(void **state)
{
    (void)state;
    assert_true(ratios_of("swsw", "wwss", 0).all_spin_alike);
    assert_false(ratios_of("wwww", "ssss", 0).all_spin_alike);
    assert_close(ratios_of("wwww", "ssss", 0).user, 0.5);
}

static void threads_that_only_spin_in_their_own_loop_have_not_hung(void **state)
{
    (void)state;
    assert_false(ratios_of("ssss", "ssss", 0).is_still);
}

static void the_calls_that_samples_end_share_the_kernels_time(void **state)
{
    (void)state;
    assert_close(ratios_of("w...Fw..", "ww....ww", 1).lock_calls, 1);
    assert_close(ratios_of("w...Lw..", "wX....ww", 1).lookup_calls, 0.5);
    assert_close(ratios_of("w...Fw..", "ww....ww", 0).lock_calls, 0);
}

static void a_rank_that_never_waits_still_copies_messages(void **state)
{
    (void)state;
    assert_close(amounts_of("w......w", true).by_runtime[CODE_MPI], 0.75);
    assert_close(amounts_of("w......w", false).spinning_system, 0);
    assert_close(amounts_of("w......L", true).spinning_system, 0);
}

static void a_process_without_waits_is_sampled_ever_more_rarely(void **state)
{
    (void)state;
    struct spin_target target = {.cores = 1};
    spin_target_note_suspicion(&target, 1);
    assert_false(spin_target_needs_samples(&target, 0));
    spin_target_note_suspicion(&target, 1000);
    assert_false(spin_target_needs_samples(&target, 0));
    spin_target_note_suspicion(&target, 2);
    assert_true(spin_target_needs_samples(&target, 0));
    target.passes_in_vain = 1000;
    assert_false(spin_target_needs_samples(&target, 29 * NS_PER_SECOND));
    assert_true(spin_target_needs_samples(&target, 30 * NS_PER_SECOND));
}

/* A table as Go's runtime has it, with one queue, in which `waiter` is first. */
static bool are_free_after(struct go_locks *locks, uint64_t waiter, uint32_t queued)
{
    static struct {
        _Alignas(64) uint64_t lock;
        const uint64_t *first;
        uint32_t waiters;
    } table[251];
    table[7].first = queued ? &waiter : NULL;
    table[7].waiters = queued;
    int memory_fd = file_open("/proc/self/mem");
    go_locks_look(locks, memory_fd,
                  (struct code_range){(uintptr_t)table, (uintptr_t)table + sizeof table, 0});
    table[7].first = NULL;
    file_close(&memory_fd);
    return go_locks_are_free(locks);
}

static void a_goroutine_that_waits_for_its_group_is_no_queue_for_a_mutex(void **state)
{
    (void)state;
    struct go_locks locks = {0};
    assert_false(go_locks_are_free(&locks));
    assert_true(are_free_after(&locks, 0x100, 1));
    assert_true(are_free_after(&locks, 0, 0));
    assert_true(are_free_after(&locks, 0x100, 1));
    assert_false(are_free_after(&locks, 0x200, 1));
    for (int look = 0; look < 5; look++)
        assert_false(are_free_after(&locks, 0, 0));
    assert_true(are_free_after(&locks, 0, 0));
    assert_false(are_free_after(&locks, 0x200, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_loop_that_another_thread_must_end_spins),
        cmocka_unit_test(an_atomic_operation_spins_only_if_it_failed_and_is_tried_again),
        cmocka_unit_test(a_call_is_known_by_its_number_or_its_arguments),
        cmocka_unit_test(threads_contend_only_if_all_of_them_spin),
        cmocka_unit_test(threads_that_only_spin_in_their_own_loop_have_not_hung),
        cmocka_unit_test(the_calls_that_samples_end_share_the_kernels_time),
        cmocka_unit_test(a_rank_that_never_waits_still_copies_messages),
        cmocka_unit_test(a_process_without_waits_is_sampled_ever_more_rarely),
        cmocka_unit_test(a_goroutine_that_waits_for_its_group_is_no_queue_for_a_mutex),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
