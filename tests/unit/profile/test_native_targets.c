#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/counters/perf.h"
#include "kernel/mounts.h"
#include "profile/native/timers.h"
#include "support/profile_run.h"

#define SPLIT PROFILED("profiled_split")
#define CASES PROFILED("profiled_cases")

static void start_running_tree(struct profile *profile)
{
    profile_spawn(profile, COMMAND(CASES, "running"));
    profile_continue(profile, false);
    profile->options.target = NATIVE_RUNNING;
    profile->options.stack_bytes = 1024;
}

static void a_running_tree_is_sampled_with_what_it_starts(void **state)
{
    start_running_tree(*state);
    profile_open(*state);
    profile_continue(*state, false);
    profile_drain(*state);
    assert_percent(*state, "profiled_cases;*;in_old_thread*", 20, 50);
    assert_percent(*state, "profiled_cases;*;in_thread*", 20, 50);
    assert_percent(*state, "profiled_cases;_start;*;in_child*", 20, 50);
}

static void an_excluded_process_is_left_out_but_not_its_child(void **state)
{
    struct profile *profile = *state;
    start_running_tree(profile);
    profile_open(profile);
    native_exclude(profile->native, profile->child);
    profile_continue(profile, true);
    profile_drain(profile);
    assert_percent(profile, "*;in_child*", 90, 100);
}

static void threads_beyond_the_descriptor_limit_are_counted(void **state)
{
    struct profile *profile = *state;
    struct error why, why_none;
    struct rlimit before;
    start_running_tree(profile);
    profile_open(profile);
    string_list open = file_list("[0-9]*", "/proc/self/fd");
    rlim_t cpus = sysconf(_SC_NPROCESSORS_ONLN), needed = open.count + 64;
    string_list_free(&open);

    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed - 10 * cpus, before.rlim_max});
    bool opens_without_room = profile_try_open(profile, &why_none);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed - 4 * cpus, before.rlim_max});
    profile_try_open(profile, &why);
    setrlimit(RLIMIT_NOFILE, &before);

    assert_false(opens_without_room);
    assert_string_equal(why_none.remedy, "raise `ulimit -n`");
    assert_non_null(profile->native);
    assert_in_range(native_counts(profile->native).left_out_threads, 3, 5);
    profile_continue(profile, true);
}

static void a_thread_with_two_timers_counts_once(void **state)
{
    (void)state;
    struct timers timers = {.may_overlap = true};
    struct ring_record own = {.thread = 7, .event_id = 1}, inherited = {.thread = 7, .event_id = 2};
    assert_false(timers_is_duplicate(&timers, 0, &own));
    assert_true(timers_is_duplicate(&timers, 0, &inherited));
    assert_false(timers_is_duplicate(&timers, 0, &own));
    assert_false(timers_is_duplicate(&timers, 1, &inherited));
    timers_close(&timers);
}

static bool is_readable(const struct profile *profile)
{
    return poll(&(struct pollfd){.fd = native_fd(profile->native), .events = POLLIN}, 1, 0) > 0;
}

static void a_few_samples_and_an_exit_wake_nobody(void **state)
{
    struct profile *profile = *state;
    profile->options.stack_bytes = 64;
    profile_spawn(profile, COMMAND(SPLIT, "phases", "10"));
    profile_open(profile);
    profile_continue(profile, false);
    assert_false(is_readable(profile));
    profile_drain(profile);
    assert_true(profile->stacks.count > 0);
}

static void a_ring_shrinks_to_fit_and_counts_what_it_loses(void **state)
{
    struct profile *profile = *state;
    const char *program = profile_copy(profile, SPLIT, "split");
    int64_t allowed_kib = 0, paranoia = 0;
    assert_true(file_read_integer(&allowed_kib, "/proc/sys/kernel/perf_event_mlock_kb") &&
                file_read_integer(&paranoia, "/proc/sys/kernel/perf_event_paranoid"));
    need(paranoia >= 0 && allowed_kib <= 1024, "this kernel is set to grant large rings");
    profile->options.stack_bytes = PROFILE_DEFAULT_STACK_BYTES;
    profile_drop_privilege();
    profile_spawn(profile,
                  COMMAND("sh", "-c", "$0 phases 200; kill -STOP $$; $0 phases 20", program));
    /* A ring reports a loss with its next record, so both runs need the same one. */
    cpu_set_t one_cpu = {0};
    CPU_SET(sched_getcpu(), &one_cpu);
    assert_int_equal(sched_setaffinity(profile->child, sizeof one_cpu, &one_cpu), 0);
    struct rlimit before;
    getrlimit(RLIMIT_MEMLOCK, &before);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, before.rlim_max});
    profile_open(profile);
    setrlimit(RLIMIT_MEMLOCK, &before);
    assert_in_range(native_counts(profile->native).ring_bytes, 1, allowed_kib * KIB);

    profile_continue(profile, false);
    assert_true(is_readable(profile));
    profile_drain(profile);
    profile_continue(profile, true);
    profile_drain(profile);
    assert_true(native_counts(profile->native).lost_samples > 100);
}

static bool is_refusal_explained(struct profile *profile, int cause)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | cause),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(filter), filter};
    struct error why;
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 &&
           !profile_try_open(profile, &why) && why.remedy &&
           (cause == ENOSYS || strstr(why.text, "kernel.perf_event_paranoid is "));
}

static void a_refusal_names_the_setting_and_a_remedy(void **state)
{
    struct profile *profile = *state;
    static const int causes[] = {EPERM, EACCES, ENOSYS};
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0)
            _exit(!is_refusal_explained(profile, causes[i]));
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
    struct error why;
    fixture_write(profile->fixture, "proc/sys/kernel/perf_event_paranoid", "4\n");
    perf_explain_refusal(profile->fixture->root, EACCES, false, "profiling", &why);
    assert_non_null(strstr(why.text, "kernel.perf_event_paranoid is 4, which forbids profiling"));
    assert_string_equal(why.remedy, "sysctl kernel.perf_event_paranoid=2");
}

static void what_is_missing_or_wrong_is_named(void **state)
{
    struct profile *profile = *state;
    struct error why;
    assert_false(elfutils_load("libdw-absent.so.1", &why));
    assert_non_null(strstr(why.text, "need libdw"));
    assert_false(elfutils_load("libm.so.6", &why));
    assert_string_equal(why.text, "libm.so.6 lacks elf_version");
    assert_null(native_open(&(struct native_options){.frequency_hz = -1}, &why));
    assert_non_null(strstr(why.text, "frequency"));
    assert_null(native_open(&(struct native_options){.stack_bytes = 65537}, &why));
    assert_non_null(strstr(why.text, "65536"));
    profile_run(profile, COMMAND("true"));
    assert_null(profile_try_open(profile, &why));
    assert_string_equal(why.text, "no process to profile is running");
}

/* Below our own group, in the hierarchy of cgroup v2. */
static char *make_cgroup(void)
{
    struct buffer mounts = {0}, groups = {0};
    struct mount_entry mount;
    char *path = NULL;
    assert_true(file_read(&mounts, "/proc/self/mountinfo") &&
                file_read(&groups, "/proc/self/cgroup"));
    const char *own = strstr(buffer_text(&groups).start, "0::/");
    for (struct text rest = buffer_text(&mounts); own && !path && mounts_next(&rest, &mount);)
        if (text_equals(mount.type, "cgroup2"))
            path = alloc_format("%s%.*s/jobvitals-test-%d", mount.point,
                                (int)strcspn(own + 3, "\n"), own + 3, getpid());
    if (path && (strstr(buffer_text(&groups).start, "perf_event") || mkdir(path, 0755) != 0)) {
        free(path);
        path = NULL;
    }
    buffer_free(&mounts);
    buffer_free(&groups);
    return path;
}

static void a_cgroup_is_sampled_with_kernel_frames(void **state)
{
    struct profile *profile = *state;
    profile->cgroup = geteuid() == 0 ? make_cgroup() : NULL;
    need(profile->cgroup, "this needs root, and a writable cgroup v2 that has perf_event");
    profile->options.target = NATIVE_NODE;
    profile->options.cgroup = profile->cgroup;
    profile_spawn(profile, COMMAND("sh", "-c", "echo $$ >\"$1\"/cgroup.procs && exec $0 system",
                                   CASES, profile->cgroup));
    pid_t member = profile->child;
    profile_open(profile);
    profile_continue(profile, true);
    profile_drain(profile);
    EACH (stack, profile->stacks)
        assert_int_equal(stack->pid, member);
    assert_percent(profile, "profiled_cases;_start;*;main;system_calls;*;vfs_read*", 50, 100);
    assert_percent(profile, "*;libc*;\\[kernel]::0*", 50, 100);

    struct error why;
    profile->options.cgroup = profile->fixture->root;
    assert_null(profile_try_open(profile, &why));
    assert_non_null(strstr(why.text, "is not a cgroup"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROFILE_TEST(a_running_tree_is_sampled_with_what_it_starts),
        PROFILE_TEST(an_excluded_process_is_left_out_but_not_its_child),
        PROFILE_TEST(threads_beyond_the_descriptor_limit_are_counted),
        cmocka_unit_test(a_thread_with_two_timers_counts_once),
        PROFILE_TEST(a_few_samples_and_an_exit_wake_nobody),
        PROFILE_TEST(a_ring_shrinks_to_fit_and_counts_what_it_loses),
        PROFILE_TEST(a_refusal_names_the_setting_and_a_remedy),
        PROFILE_TEST(what_is_missing_or_wrong_is_named),
        PROFILE_TEST(a_cgroup_is_sampled_with_kernel_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
