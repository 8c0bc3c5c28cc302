#include "support/fixture.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static struct reason read_uncoded(enum reason_group group, const char *sentence)
{
    const char *member = group == REASONS_UNAVAILABLE ? "unavailable" : "lower_bounds";
    json_t *holder = json_pack("{s:{s:s}}", member, "x", sentence);
    struct reason reason = reasons_get(holder, group, "x");
    json_decref(holder);
    return reason;
}

static void the_first_releases_sentences_get_their_codes(void **state)
{
    (void)state;
    static const struct reason unavailable[] = {
        {REASON_NO_GPU, "no NVIDIA driver (libnvidia-ml.so.1: cannot open shared object file)"},
        {REASON_NO_GPU, "no NVIDIA driver is running: Driver Not Loaded (9)"},
        {REASON_NO_GPU, "no NVIDIA GPU is among those that CUDA_VISIBLE_DEVICES names"},
        {REASON_NO_GPU_FOR_JOB, "no NVIDIA GPU is open to this job"},
        {REASON_GPUS_DENIED, "no NVIDIA GPU is open to this job (permission denied)"},
        {REASON_NO_PERMISSION, "cannot read /proc/stat: Permission denied"},
        {REASON_NO_PERMISSION, "perf_event_open failed: Operation not permitted"},
        {REASON_NO_PERMISSION, "GPU 0: Insufficient Permissions"},
        {REASON_NO_PERMISSION, "NVML does not start: GPU access blocked by the operating system"},
        {REASON_NO_PERMISSION, "kernel.perf_event_paranoid is 3, which forbids counting"},
        {REASON_NO_PERMISSION, "only root may read the energy counters in /sys/class/powercap"},
        {REASON_NO_PERMISSION, "Lustre keeps its statistics in debugfs, which is closed to you"},
        {REASON_COLLECTOR_OFF, "it is turned off in collectors.yaml"},
        {REASON_COUNTERS_OFF, "hardware counters are off; --counters turns them on"},
        {REASON_IO_OFF, "I/O monitoring was turned off"},
        {REASON_NO_HARDWARE, "the amdgpu driver has no GPU"},
        {REASON_NO_HARDWARE, "the amdgpu driver does not offer it"},
        {REASON_NO_HARDWARE, "the kernel offers no such hardware counter here"},
        {REASON_NO_HARDWARE, "/sys/class/infiniband lists no adapter"},
        {REASON_NO_HARDWARE, "no temperature sensor is listed in /sys/class/hwmon"},
        {REASON_NO_HARDWARE, "there is no /proc/pressure/cpu"},
        {REASON_NO_HARDWARE, "the NFS client is not in use"},
        {REASON_NO_HARDWARE, "no Lustre file system is mounted"},
        {REASON_NO_HARDWARE, "no cpufreq driver is loaded, as is usual in a virtual machine"},
        {REASON_NO_HARDWARE, "GPU 0: only Hopper and later data-centre GPUs offer these counters"},
        {REASON_NO_HARDWARE, "GPU 1: Not Supported"},
        {REASON_NO_HARDWARE, "GPU 1: the driver gives no power1_average"},
        {REASON_FAILED, "it did not answer in time"},
        {REASON_FAILED, "NVML does not start: Driver/library version mismatch (18)"},
        {REASON_FAILED, ""},
    };
    static const struct reason lower_bounds[] = {
        {REASON_ATTACHED,
         "attached to running processes, so short orphans and unwaited children are missed"},
        {REASON_OUTSIDE_TREE, "the tasks of srun are not its children; see the slurm level"},
        {REASON_AFTER_LAST_SAMPLE, "what the job did after its last sample can be missed"},
        {REASON_AFTER_LAST_SAMPLE,
         "what srun tasks and orphans did after their last sample is missed"},
        {REASON_UNREADABLE_PROCESSES,
         "/proc is missing or of another PID namespace, so live processes are missed"},
        {REASON_UNREADABLE_PROCESSES,
         "hidepid hides one of its processes, such as a setuid program"},
        {REASON_UNREADABLE_PROCESSES, "the monitor ran out of file descriptors; raise ulimit -n"},
        {REASON_UNREADABLE_PROCESSES, "the I/O of sudo may not be read, and it still runs"},
        {REASON_SHORT_PROCESSES, "processes that start and end between two samples can be missed"},
        {REASON_SHORT_PROCESSES, "a process that starts and ends between two samples is missed"},
        {REASON_SHORT_PROCESSES, "perl ignores SIGCHLD, so its short children are missed"},
        {REASON_SHORT_PROCESSES,
         "a parent did not wait for its children, so short ones are missed"},
        {REASON_PEAK_BETWEEN_SAMPLES,
         "forks may have copied shared pages since those were last measured"},
        {REASON_PEAK_BETWEEN_SAMPLES,
         "several processes may have peaked together between two samples; try a smaller -i"},
        {REASON_PEAK_BETWEEN_SAMPLES,
         "the job's peak fell between samples, in a phase that is not known"},
        {REASON_TMPFS_FILES,
         "the job may have written files to /dev/shm or another tmpfs, which are memory too"},
        {REASON_COUNTER_WRAPS, "its counter can wrap unseen at so long an interval"},
        {REASON_STOPS_EARLY, "the recording stops before the job's end"},
        {REASON_PART_LACKS_FIGURE, "one of the recordings lacks it"},
        {REASON_TIME_NOT_RECORDED, "energy was measured for only part of the job"},
        {REASON_OTHER, "another writer had doubts"},
    };
    for (size_t i = 0; i < COUNT_OF(unavailable) + COUNT_OF(lower_bounds); i++) {
        bool is_bound = i >= COUNT_OF(unavailable);
        struct reason stored = is_bound ? lower_bounds[i - COUNT_OF(unavailable)] : unavailable[i];
        struct reason found =
            read_uncoded(is_bound ? REASONS_LOWER_BOUNDS : REASONS_UNAVAILABLE, stored.detail);
        assert_string_equal(reason_text(found), stored.detail);
        assert_string_equal(reason_code_name(found.code), reason_code_name(stored.code));
    }
}

static void a_stored_code_counts_whatever_the_words_say(void **state)
{
    struct snapshot *snapshot = &((struct fixture *)*state)->snapshot;
    snapshot_note_absent(snapshot, "rig", REASON_WITH(FAILED, "there is no permission"));
    snapshot_note_absent(snapshot, "rig", REASON(NO_HARDWARE));
    struct reason reason = reasons_get(snapshot->meta, REASONS_UNAVAILABLE, "rig");
    assert_int_equal(reason.code, REASON_FAILED);
    assert_string_equal(reason.detail, "there is no permission");

    json_object_set_new(json_object_get(snapshot->meta, "unavailable_codes"), "rig",
                        json_string("from_a_later_release"));
    reason = reasons_get(snapshot->meta, REASONS_UNAVAILABLE, "rig");
    assert_int_equal(reason.code, REASON_OTHER);
    assert_string_equal(reason.detail, "there is no permission");
}

static void a_lower_bound_revises_the_metadata_only_when_it_changes(void **state)
{
    struct snapshot *snapshot = &((struct fixture *)*state)->snapshot;
    unsigned revision = snapshot->meta_revision;
    snapshot_set_lower_bound(snapshot, "process", "cpu_seconds", REASON(ATTACHED));
    snapshot_set_lower_bound(snapshot, "process", "cpu_seconds", REASON(ATTACHED));
    assert_int_equal(snapshot->meta_revision, revision + 1);
    const json_t *level = json_object_get(json_object_get(snapshot->meta, "levels"), "process");
    assert_int_equal(reasons_get(level, REASONS_LOWER_BOUNDS, "cpu_seconds").code, REASON_ATTACHED);

    snapshot_set_lower_bound(snapshot, "process", "cpu_seconds", REASON(NONE));
    assert_int_equal(snapshot->meta_revision, revision + 2);
    assert_false(reasons_has(level, REASONS_LOWER_BOUNDS, "cpu_seconds"));
    assert_int_equal(json_object_size(json_object_get(level, "lower_bound_codes")), 0);
}

static void an_error_keeps_its_code_and_remedy_under_a_prefix(void **state)
{
    (void)state;
    struct error why;
    errno = EACCES;
    error_system(&why, "cannot read %s", "power");
    error_advise(&why, "ask");
    error_prefix(&why, "GPU %d: ", 1);
    assert_string_equal(why.text, "GPU 1: cannot read power: Permission denied");
    assert_int_equal(why.code, REASON_NO_PERMISSION);
    assert_string_equal(why.remedy, "ask");
}

static void *format_until(void *is_done)
{
    while (!*(atomic_bool *)is_done)
        reason_format(REASON_FAILED, "%2000s", "long, so that the lock is mostly held");
    return NULL;
}

static void a_forked_child_can_format_whatever_other_threads_were_doing(void **state)
{
    (void)state;
    atomic_bool is_done = false;
    pthread_t thread;
    int status = 0;
    reason_format(REASON_FAILED, "before the thread");
    assert_int_equal(pthread_create(&thread, NULL, format_until, &is_done), 0);
    for (int i = 0; i < 50 && status == 0; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60); /* ends a child that hangs */
            _exit(!reason_format(REASON_FAILED, "before the thread").detail);
        }
        waitpid(child, &status, 0);
    }
    is_done = true;
    pthread_join(thread, NULL);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_releases_sentences_get_their_codes),
        FIXTURE_TEST(a_stored_code_counts_whatever_the_words_say),
        FIXTURE_TEST(a_lower_bound_revises_the_metadata_only_when_it_changes),
        cmocka_unit_test(an_error_keeps_its_code_and_remedy_under_a_prefix),
        cmocka_unit_test(a_forked_child_can_format_whatever_other_threads_were_doing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
