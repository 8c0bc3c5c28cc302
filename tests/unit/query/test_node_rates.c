/* From successive states of /proc to the system level's columns. */
#include "support/fixture.h"

#include <inttypes.h>
#include <math.h>

#include "query/view.h"

static double next(struct fixture *fixture, const struct collector *collector, struct view *view,
                   const char *column)
{
    assert_true(fixture_sample(fixture, collector));
    if (!view->level)
        view_init(view, &fixture->snapshot, "system");
    view_advance(view, &fixture->snapshot);
    return view_find(view, column)->value;
}

static double with_core(struct fixture *fixture, struct view *view, int user, int idle, int iowait)
{
    fixture_write(fixture, "proc/stat", "cpu  9 9 9 9 9 9 9 9\ncpu3 %d 0 0 %d %d 0 0 0 %d 0\n",
                  user, idle, iowait, user);
    return next(fixture, &node_cpu_collector, view, "cpu_util_0");
}

static void iowait_that_steps_back_makes_no_spike(void **state)
{
    struct view view = {0};
    assert_true(isnan(with_core(*state, &view, 1000, 1000, 5000)));
    assert_close(with_core(*state, &view, 1025, 1075, 4990), 25);
    assert_close(with_core(*state, &view, 1050, 1150, 5000), 25);
    assert_string_equal(view_find(&view, "cpu_util_0")->column.device, "core 3");
    view_free(&view);
}

static double with_cores(struct fixture *fixture, const char *stat, const char *mode)
{
    fixture_write(fixture, "proc/stat", "%s", stat);
    assert_true(fixture_sample(fixture, &node_cpu_collector));
    return 100 * fixture_value(fixture, METRIC_NODE_CPU_MODE, LABELS("mode", mode));
}

static void the_sum_of_the_cores_grows_only_as_they_do(void **state)
{
    assert_close(with_cores(*state, "cpu 1\ncpu0 9000\ncpu1 50\n", "user"), 9050);
    assert_close(with_cores(*state, "cpu0 9010\ncpu1 70\n", "user"), 9080);
    /* One goes offline, and comes back beside one that is new. */
    assert_close(with_cores(*state, "cpu0 9020\n", "user"), 9090);
    assert_close(with_cores(*state, "cpu0 9030\ncpu1 7000\ncpu2 8000\n", "user"), 9100);
    /* One steps back and recovers, and one starts afresh. */
    assert_close(with_cores(*state, "cpu0 9020\ncpu1 7001\ncpu2 5\n", "user"), 9101);
    assert_close(with_cores(*state, "cpu0 9032\ncpu1 7001\ncpu2 9\n", "user"), 9107);
}

static void each_mode_has_its_own_sum(void **state)
{
    static const char stat[] = "cpu0 1 2 3 4 5 6 7 8 1 1\ncpu1 10 20 30 40 50 60 70 80 1 1\n";
    static const char *const modes[] = {"user",   "nice", "system",  "idle",
                                        "iowait", "irq",  "softirq", "steal"};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        assert_close(with_cores(*state, stat, modes[i]), 11 * (double)(i + 1));
}

static void counters_too_large_to_add_up_harm_no_later_rate(void **state)
{
    struct view view = {0};
    fixture_write(*state, "proc/stat", "cpu3 %" PRId64 " 0 %" PRId64 " 0 0\n", INT64_MAX - 1,
                  INT64_MAX - 1);
    assert_true(isnan(next(*state, &node_cpu_collector, &view, "cpu_util_0")));
    with_core(*state, &view, 1000, 1000, 0);
    assert_close(with_core(*state, &view, 1025, 1075, 0), 25);
    view_free(&view);
}

static double with_disks(struct fixture *fixture, struct view *view, const char *diskstats)
{
    fixture_write(fixture, "proc/diskstats", "%s", diskstats);
    return next(fixture, &node_disk_collector, view, "io_write") / 512;
}

static void disks_that_reset_come_and_go_make_no_spike(void **state)
{
    struct fixture *fixture = *state;
    struct view view = {0};
    fixture_write(fixture, "sys/block/sda/device/model", "disk\n");
    fixture_write(fixture, "sys/block/sdb/device/model", "disk\n");
    with_disks(fixture, &view, "8 0 sda 0 0 0 0 0 0 100\n8 16 sdb 0 0 0 0 0 0 4294967000\n");
    assert_close(with_disks(fixture, &view, "8 0 sda 0 0 0 0 0 0 110\n8 16 sdb 0 0 0 0 0 0 5\n"),
                 10);
    assert_close(with_disks(fixture, &view, "8 0 sda 0 0 0 0 0 0 120\n8 16 sdb 0 0 0 0 0 0 9\n"),
                 14);
    assert_close(with_disks(fixture, &view, "8 0 sda 0 0 0 0 0 0 130\n"), 10);
    assert_close(with_disks(fixture, &view, "8 0 sda 0 0 0 0 0 0 140\n8 16 sdb 0 0 0 0 0 0 999\n"),
                 10);
    view_free(&view);
}

static void partitions_volumes_and_hidden_paths_are_not_counted_again(void **state)
{
    struct fixture *fixture = *state;
    struct view view = {0};
    fixture_write(fixture, "sys/block/nvme0n1/device/model", "disk\n");
    fixture_write(fixture, "sys/block/nvme0c0n1/device/model", "disk\n");
    fixture_write(fixture, "sys/block/nvme0c0n1/hidden", "1\n");
    for (int sectors = 0; sectors <= 80; sectors += 80) {
        char *lines = alloc_format("1 0 nvme0n1 0 0 0 0 0 0 %d\n1 1 nvme0n1p1 0 0 0 0 0 0 %d\n"
                                   "1 2 nvme0c0n1 0 0 0 0 0 0 %d\n2 0 dm-0 0 0 0 0 0 0 %d\n",
                                   sectors, sectors, sectors, sectors);
        double written = with_disks(fixture, &view, lines);
        free(lines);
        assert_true(sectors ? written == 80 : isnan(written));
    }
    view_free(&view);
}

static void a_bond_and_the_loopback_are_not_network_traffic(void **state)
{
    struct fixture *fixture = *state;
    struct view view = {0};
    fixture_write(fixture, "sys/class/net/eth0/device/vendor", "0\n");
    double received = NAN;
    for (int bytes = 0; bytes <= 700; bytes += 700) {
        fixture_write(fixture, "proc/net/dev",
                      "Inter-| Receive\n face |bytes\n    lo: %d 1 0 0 0 0 0 0 1 1\n"
                      "  eth0:%d 1 0 0 0 0 0 0 %d 1\n bond0: %d 1 0 0 0 0 0 0 1 1\n",
                      9 * bytes, bytes, 2 * bytes, bytes);
        received = next(fixture, &node_network_collector, &view, "net_bytes_recv");
    }
    assert_close(received, 700);
    assert_close(view_find(&view, "net_bytes_sent")->value, 1400);
    assert_close(view_find(&view, "net_loopback")->value, 6300);
    view_free(&view);
}

static void a_hosts_available_memory_is_not_set_against_a_containers_total(void **state)
{
    struct view view = {0};
    static const char format[] = "MemTotal: 8388608 kB\nMemFree: %d kB\nMemAvailable: 99999999 kB\n"
                                 "Buffers: 0 kB\nCached: 3145728 kB\nShmem: 1048576 kB\n";
    fixture_write(*state, "proc/meminfo", format, 1048576);
    assert_close(next(*state, &node_memory_collector, &view, "memory"), 5);
    fixture_write(*state, "proc/meminfo", format, 88888888);
    assert_close(next(*state, &node_memory_collector, &view, "memory"), 0);
    view_free(&view);
}

static void memory_in_use_leaves_out_the_cache(void **state)
{
    struct view view = {0};
    fixture_write(*state, "proc/meminfo",
                  "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB\nBuffers: 1048576 kB\n"
                  "Cached: 4194304 kB\nSwapCached: 5 kB\nShmem: 524288 kB\n");
    assert_close(next(*state, &node_memory_collector, &view, "memory"), 2);
    assert_close(view_find(&view, "memory_cache")->value, 4.5);
    view_free(&view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(iowait_that_steps_back_makes_no_spike),
        FIXTURE_TEST(the_sum_of_the_cores_grows_only_as_they_do),
        FIXTURE_TEST(each_mode_has_its_own_sum),
        FIXTURE_TEST(counters_too_large_to_add_up_harm_no_later_rate),
        FIXTURE_TEST(disks_that_reset_come_and_go_make_no_spike),
        FIXTURE_TEST(partitions_volumes_and_hidden_paths_are_not_counted_again),
        FIXTURE_TEST(a_bond_and_the_loopback_are_not_network_traffic),
        FIXTURE_TEST(a_hosts_available_memory_is_not_set_against_a_containers_total),
        FIXTURE_TEST(memory_in_use_leaves_out_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
