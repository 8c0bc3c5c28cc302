/* Hardware counters, against a perf_event_open that hands out pipes for the test to fill. */
#include "support/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "collect/counters/perf.h"
#include "collect/counters/pmu.h"
#include "query/view.h"
#include "render/prometheus.h"

#define UNITS "sys/bus/event_source/devices/"
#define INTEL(model)                                                                               \
    "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: " #model "\nmodel name\t: Xeon\n"
#define AMD(family, model)                                                                         \
    "vendor_id\t: AuthenticAMD\ncpu family\t: " #family "\nmodel\t\t: " #model "\n"
#define ARM(part) "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: " #part "\n"
#define JOB_LEVEL LABELS("level", "process")

static struct opened {
    struct perf_event_attr event;
    int thread, core, leader, fd, feed;
} opened[256];
static size_t opened_count, refuse_from;
static int refusal;

long syscall(long number, ...)
{
    assert_int_equal(number, SYS_perf_event_open);
    int ends[2];
    if (opened_count >= refuse_from) {
        errno = refusal;
        return -1;
    }
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    struct opened *new = &opened[opened_count++];
    va_list list;
    va_start(list, number);
    const struct perf_event_attr *event = va_arg(list, const struct perf_event_attr *);
    memcpy(&new->event, event, event->size);
    new->thread = va_arg(list, int);
    new->core = va_arg(list, int);
    new->leader = va_arg(list, int);
    va_end(list);
    new->feed = ends[1];
    return new->fd = ends[0];
}

static struct fixture *start(void **state, const char *cpuinfo)
{
    struct fixture *fixture = *state;
    if (fixture->state)
        collector_close(fixture->collector, fixture->state);
    fixture->state = NULL;
    snapshot_free(&fixture->snapshot);
    snapshot_init(&fixture->snapshot);
    while (opened_count)
        close(opened[--opened_count].feed);
    refuse_from = COUNT_OF(opened);
    fixture->job.root = 60;
    fixture_write(fixture, "proc/cpuinfo", "processor\t: 0\n%s", cpuinfo);
    return fixture;
}

/* The next reading of all the counters with this code. Returns how many there are. */
static int feed(uint32_t type, uint64_t config, uint64_t count, uint64_t enabled_ms,
                uint64_t running_ms)
{
    struct perf_reading reading = {count, enabled_ms * 1000000, running_ms * 1000000};
    int fed = 0;
    for (const struct opened *one = opened; one < opened + opened_count; one++)
        if (one->event.type == type && one->event.config == config)
            fed += write(one->feed, &reading, sizeof reading) == sizeof reading;
    assert_int_not_equal(fed, 0);
    return fed;
}

static void feed_raw(uint64_t config, uint64_t count)
{
    feed(PERF_TYPE_RAW, config, count, 1000, 1000);
}

static uint64_t encoding_of(const char *name)
{
    struct perf_event_attr event = {.size = sizeof event};
    pfm_perf_encode_arg_t request = {.attr = &event, .size = sizeof request};
    if (pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
        fail_msg("libpfm4 does not know %s", name);
    return event.config;
}

static void each_event_is_the_one_that_libpfm4_encodes(void **state)
{
    // clang-format off
#define LOADS(event) {event ":L2_HIT", event ":L2_MISS", event ":L3_HIT", event ":L3_MISS", "LONGEST_LAT_CACHE:MISS"}
#define ZEN_L2 \
    "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_X:IC_FILL_HIT_X:IC_FILL_HIT_S", \
    "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:IC_FILL_MISS"
    static const struct {
        const char *cpuinfo, *model, *events[6];
    } cpus[] = {
        {INTEL(63), "hsw_ep", LOADS("MEM_LOAD_UOPS_RETIRED")},
        {INTEL(79), "bdw_ep", LOADS("MEM_LOAD_UOPS_RETIRED")},
        {INTEL(85), "skx", LOADS("MEM_LOAD_RETIRED")},
        {INTEL(106), "icx", LOADS("MEM_LOAD_RETIRED")},
        {INTEL(143), "spr", LOADS("MEM_LOAD_RETIRED")},
        {AMD(23, 49), "amd64_fam17h_zen2", {ZEN_L2,
            "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_CACHE",
            "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_RMT_CACHE",
            "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM",
            "L2_PREFETCH_MISS_L3:ANY"}},
        {AMD(25, 1), "amd64_fam19h_zen3", {ZEN_L2,
            "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:INT_CACHE",
            "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:EXT_CACHE_LCL:EXT_CACHE_RMT",
            "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT",
            "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER"}},
        {AMD(25, 17), "amd64_fam19h_zen4", {ZEN_L2,
            "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:LOCAL_CCX",
            "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:NEAR_CACHE_NEAR_FAR:FAR_CACHE_NEAR_FAR",
            "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR",
            "L2_PREFETCH_MISS_L3:L2_STREAM:L2_NEXT_LINE:L2_UP_DOWN:L2_BURST:L2_STRIDE"}},
    };
    // clang-format on
#ifndef __x86_64__
    need_hardware(false, "an x86 CPU, on which alone libpfm4 has these tables");
#endif
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    assert_int_equal(pfm_initialize(), PFM_SUCCESS);
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        assert_true(fixture_sample(start(state, cpus[i].cpuinfo), &job_counters_collector));
        size_t raw = 0;
        for (; raw < COUNT_OF(cpus[i].events) && cpus[i].events[raw]; raw++) {
            char name[256];
            snprintf(name, sizeof name, "%s::%s", cpus[i].model, cpus[i].events[raw]);
            if (opened[2 + raw].event.config != encoding_of(name))
                fail_msg("%s is %#lx, not %#lx", name, (long)encoding_of(name),
                         (long)opened[2 + raw].event.config);
        }
        assert_int_equal(opened_count, 2 + raw);
    }
    pfm_terminate();
}

static void an_unknown_model_gets_no_raw_event(void **state)
{
    static const char *const unknown[] = {INTEL(151), AMD(21, 1), AMD(26, 80), ARM(0xd08), ""};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        struct fixture *fixture = start(state, unknown[i]);
        assert_true(fixture_sample(fixture, &job_counters_collector));
        assert_int_equal(opened_count, 2);
        assert_int_equal(opened[0].event.type | opened[1].event.type, PERF_TYPE_HARDWARE);
        assert_non_null(strstr(fixture_reason(fixture, "cpu_l3_hit_ratio"), "CPU model"));
    }
}

static void a_job_is_counted_in_user_mode_from_its_exec_in_small_groups(void **state)
{
    fixture_sample(start(state, INTEL(143)), &job_counters_collector);
    for (size_t i = 0; i < opened_count; i++) {
        assert_true(opened[i].event.inherit && opened[i].event.exclude_kernel);
        assert_int_equal(opened[i].thread, 60);
        assert_int_equal(opened[i].leader, i % 2 ? opened[i - 1].fd : -1);
        assert_int_equal(opened[i].event.enable_on_exec, i % 2 == 0);
    }
}

static double next(struct fixture *fixture, struct view *view, const char *column)
{
    assert_true(fixture_sample(fixture, fixture->collector));
    view_advance(view, &fixture->snapshot);
    return view_find(view, column)->value;
}

static struct view first_view(struct fixture *fixture, const struct collector *collector,
                              const char *level)
{
    struct view view;
    assert_true(fixture_sample(fixture, collector));
    view_init(&view, &fixture->snapshot, level);
    view_advance(&view, &fixture->snapshot);
    return view;
}

static void each_interval_is_scaled_by_its_own_share_of_running(void **state)
{
    struct fixture *fixture = start(state, INTEL(143));
    struct view view = first_view(fixture, &job_counters_collector, "process");
    feed(PERF_TYPE_RAW, 0x412e, 100, 1000, 250);
    assert_close(next(fixture, &view, "memory_bandwidth_estimate"), 400 * 64);
    assert_close(fixture_value(fixture, METRIC_COUNTER_COVERAGE, NULL), 0.25);
    feed(PERF_TYPE_RAW, 0x412e, 200, 2000, 1250);
    assert_close(next(fixture, &view, "memory_bandwidth_estimate"), 100 * 64);
    feed(PERF_TYPE_RAW, 0x412e, 200, 3000, 1250);
    assert_true(isnan(next(fixture, &view, "memory_bandwidth_estimate")));
    feed(PERF_TYPE_RAW, 0x412e, 250, 4000, 1750);
    assert_true(isnan(next(fixture, &view, "memory_bandwidth_estimate")));
    assert_close(fixture_value(fixture, METRIC_MEMORY_TRAFFIC_ESTIMATE, JOB_LEVEL), 700 * 64);
    view_free(&view);
}

static void zen_counts_fills_from_memory_as_misses_and_as_traffic(void **state)
{
    struct fixture *fixture = start(state, AMD(25, 17));
    struct view view = first_view(fixture, &job_counters_collector, "process");
    feed_raw(0x0244, 600);
    feed_raw(0x1444, 100);
    feed_raw(0x4844, 300);
    feed_raw(0x1f72, 50);
    assert_close(next(fixture, &view, "l3_hit"), 60);
    assert_close(view_find(&view, "memory_bandwidth_estimate")->value, 350 * 64);
    view_free(&view);
}

static void neoverse_hits_are_accesses_less_refills_and_silence_is_absence(void **state)
{
    struct fixture *fixture = start(state, ARM(0xd4f));
    struct view view = first_view(fixture, &job_counters_collector, "process");
    feed_raw(0x16, 1000);
    feed_raw(0x17, 250);
    feed_raw(0x36, 0);
    feed_raw(0x37, 0);
    fixture->tick.last = true;
    assert_close(next(fixture, &view, "l2_hit"), 75);
    assert_true(isnan(view_find(&view, "l3_hit")->value));
    assert_true(isnan(view_find(&view, "memory_bandwidth_estimate")->value));
    assert_non_null(strstr(fixture_reason(fixture, "cpu_l3_hit_ratio"), "stayed at 0"));
    view_free(&view);
}

static void the_node_is_the_sum_of_its_cores_and_prints_as_a_ratio(void **state)
{
    struct fixture *fixture = start(state, "");
    struct totals totals = {0};
    struct buffer text = {0};
    fixture_sample(fixture, &node_counters_collector);
    totals_add(&totals, &fixture->snapshot);
    assert_int_equal(feed(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1000, 1000, 1000), 8);
    feed(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 750, 1000, 500);
    fixture_sample(fixture, &node_counters_collector);
    totals_add(&totals, &fixture->snapshot);
    assert_close(fixture_value(fixture, METRIC_CYCLES, LABELS("level", "system")), 8000);
    assert_true(opened[15].thread == -1 && opened[15].core == 7 &&
                !opened[15].event.exclude_kernel);
    prometheus_write(&text, &fixture->snapshot, &totals);
    assert_non_null(strstr(text.bytes, "\ncpu_instructions_per_cycle 1.5\n"));
    buffer_free(&text);
    totals_free(&totals);
}

static void write_controller(const struct fixture *fixture, const char *name, int type)
{
    static const char *const files[][2] = {{"cpumask", "0,4"},
                                           {"format/event", "config:0-7"},
                                           {"format/umask", "config:8-15,32-55"},
                                           {"events/cas_count_read", "event=0x05,umask=0xcf"},
                                           {"events/cas_count_write", "event=0x05,umask=0x1f0"}};
    char path[128];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        snprintf(path, sizeof path, UNITS "%s/%s", name, files[i][0]);
        fixture_write(fixture, path, "%s\n", files[i][1]);
    }
    snprintf(path, sizeof path, UNITS "%s/type", name);
    fixture_write(fixture, path, "%d\n", type);
}

static void true_bandwidth_is_the_sum_of_all_channels_of_all_sockets(void **state)
{
    struct fixture *fixture = start(state, INTEL(143));
    write_controller(fixture, "uncore_imc_0", 20);
    write_controller(fixture, "uncore_imc_1", 21);
    struct view view = first_view(fixture, &memory_controllers_collector, "system");
    for (uint32_t type = 20; type <= 21; type++) {
        assert_int_equal(feed(type, 0xcf05, 100, 1000, 1000), 2);
        assert_int_equal(feed(type, 0x10000f005, 10, 1000, 1000), 2);
    }
    assert_close(next(fixture, &view, "memory_bandwidth"), 4 * 110 * 64);
    assert_close(fixture_value(fixture, METRIC_MEMORY_TRAFFIC, LABELS("direction", "write")),
                 40 * 64);
    view_free(&view);

    start(state, INTEL(143));
    refuse_from = 7;
    refusal = EMFILE;
    assert_false(fixture_sample(fixture, &memory_controllers_collector));
}

static void a_value_that_does_not_fit_its_field_is_refused(void **state)
{
    struct fixture *fixture = *state;
    struct perf_code code;
    char *unit = alloc_format("%s/" UNITS "unit", fixture->root);
    write_controller(fixture, "unit", 9);
    assert_true(pmu_encode(unit, "event=0xff", &code));
    assert_false(pmu_encode(unit, "event=0x100", &code));
    assert_false(pmu_encode(unit, "event=1,edge=1", &code));
    assert_false(pmu_encode(unit, "no_such_event", &code));
    free(unit);
}

static void a_refusal_names_the_setting_to_change(void **state)
{
    static const struct {
        int cause, paranoia;
        bool whole_node;
        const char *remedy;
    } cases[] = {{EACCES, 3, false, "perf_event_paranoid=2"},
                 {EACCES, 2, true, "perf_event_paranoid=0"},
                 {EPERM, 2, false, "seccomp"},
                 {ENOENT, 2, false, "virtual PMU"}};
    struct fixture *fixture = *state;
    fixture_write(fixture, UNITS "cpu/type", "4\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error why;
        fixture_write(fixture, "proc/sys/kernel/perf_event_paranoid", "%d\n", cases[i].paranoia);
        perf_explain(fixture->root, cases[i].cause, cases[i].whole_node, &why);
        assert_non_null(strstr(why.remedy, cases[i].remedy));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_event_is_the_one_that_libpfm4_encodes),
        FIXTURE_TEST(an_unknown_model_gets_no_raw_event),
        FIXTURE_TEST(a_job_is_counted_in_user_mode_from_its_exec_in_small_groups),
        FIXTURE_TEST(each_interval_is_scaled_by_its_own_share_of_running),
        FIXTURE_TEST(zen_counts_fills_from_memory_as_misses_and_as_traffic),
        FIXTURE_TEST(neoverse_hits_are_accesses_less_refills_and_silence_is_absence),
        FIXTURE_TEST(the_node_is_the_sum_of_its_cores_and_prints_as_a_ratio),
        FIXTURE_TEST(true_bandwidth_is_the_sum_of_all_channels_of_all_sockets),
        FIXTURE_TEST(a_value_that_does_not_fit_its_field_is_refused),
        FIXTURE_TEST(a_refusal_names_the_setting_to_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
