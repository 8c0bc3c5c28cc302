#include "support/fixture.h"

#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)walk;
    /* A descriptor that is open on a process that has gone reads nothing. */
    if (type == FTW_F && truncate(path, 0) != 0)
        return -1;
    return remove(path);
}

static void remove_tree(const char *path)
{
    assert_int_equal(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

void fixture_write(const struct fixture *fixture, const char *path, const char *format, ...)
{
    char *whole = alloc_format("%s/%s", fixture->root, path), *slash = strrchr(whole, '/');
    *slash = '\0';
    assert_true(file_make_directories(whole));
    *slash = '/';
    FILE *file = fopen(whole, "w");
    assert_non_null(file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
    free(whole);
}

void fixture_write_process(const struct fixture *fixture, struct fake_process p)
{
    char path[64];
    int64_t resident_mib = p.anonymous_mib + p.shared_mib + p.file_mib;
    snprintf(path, sizeof path, "proc/%d/stat", p.pid);
    fixture_write(fixture, path,
                  "%d (%s) %c %d 1 1 0 -1 %d %" PRId64 " 0 0 0 %" PRId64 " %" PRId64 " %" PRId64
                  " 0 20 0 %d 0 %" PRId64 " 0 %" PRId64 " 18446744073709551615 0 0 %" PRId64
                  " 0 0 0 0 %d 0 0 0 0 17 %d 0 0 0\n",
                  p.pid, p.name ? p.name : "app", p.state ? p.state : 'S', p.parent,
                  p.has_not_executed ? 0x40 : 0, p.faults, p.cpu_ticks - p.system_ticks,
                  p.system_ticks, p.children_ticks, p.threads ? p.threads : 1, p.start_ticks,
                  resident_mib * MIB / sysconf(_SC_PAGESIZE),
                  p.is_non_dumpable ? 0
                  : p.stack_address ? p.stack_address
                                    : p.pid,
                  p.ignores_children ? 1 << (SIGCHLD - 1) : 0, p.core);
    snprintf(path, sizeof path, "proc/%d/status", p.pid);
    fixture_write(fixture, path,
                  "VmHWM:\t%" PRId64 " kB\nRssAnon:\t%" PRId64 " kB\nRssFile:\t%" PRId64
                  " kB\nRssShmem:\t%" PRId64 " kB\nVmSwap:\t%" PRId64 " kB\nHugetlbPages:\t%" PRId64
                  " kB\nCpus_allowed_list:\t0-7\n",
                  max64(p.high_water_mib, resident_mib) * 1024, p.anonymous_mib * 1024,
                  p.file_mib * 1024, p.shared_mib * 1024, p.swap_mib * 1024, p.hugetlb_mib * 1024);
    snprintf(path, sizeof path, "proc/%d/io", p.pid);
    fixture_write(fixture, path,
                  "rchar: 0\nwchar: %" PRId64 "\nsyscr: 0\nsyscw: 0\nread_bytes: 0\n"
                  "write_bytes: %" PRId64 "\ncancelled_write_bytes: 0\n",
                  p.written_bytes, p.written_bytes);
}

void fixture_remove_process(const struct fixture *fixture, int pid)
{
    char *path = alloc_format("%s/proc/%d", fixture->root, pid);
    remove_tree(path);
    free(path);
}

int fixture_set_up(void **state)
{
    struct fixture *fixture = alloc_zeroed(1, sizeof *fixture);
    snprintf(fixture->root, sizeof fixture->root, "/tmp/jobvitals-fixture-XXXXXX");
    assert_non_null(mkdtemp(fixture->root));
    fixture->env = (struct collect_env){
        .root = fixture->root, .interval_ns = NS_PER_SECOND, .job = &fixture->job};
    fixture->job.monitor.pid = FIXTURE_MONITOR;
    snapshot_init(&fixture->snapshot);
    fixture_write(fixture, "sys/devices/system/cpu/online", "0-7\n");
    fixture_write(fixture, "proc/meminfo", "MemTotal:       67108864 kB\n");
    fixture_write(fixture, "proc/self/io", "rchar: 0\n");
    fixture_write_process(fixture, (struct fake_process){.pid = FIXTURE_MONITOR, .parent = 1});
    *state = fixture;
    return 0;
}

int fixture_tear_down(void **state)
{
    struct fixture *fixture = *state;
    if (fixture->state)
        collector_close(fixture->collector, fixture->state);
    snapshot_free(&fixture->snapshot);
    collect_close_kept_files(&fixture->tick);
    buffer_free(&fixture->tick.scratch);
    free(fixture->tick.node.core_busy_ns.items);
    remove_tree(fixture->root);
    free(fixture);
    return 0;
}

bool fixture_sample(struct fixture *fixture, const struct collector *collector)
{
    struct error why;
    struct tick *tick = &fixture->tick;
    tick->env = &fixture->env;
    tick->out = &fixture->snapshot;
    tick->first = !fixture->state;
    if (tick->first) {
        fixture->collector = collector;
        fixture->state = collector_open(collector, tick, &why);
    } else {
        fixture->snapshot.index++;
        fixture->snapshot.time_us += 1000000;
    }
    tick->elapsed_ns = tick->first ? 0 : NS_PER_SECOND;
    tick->now_ns += NS_PER_SECOND;
    snapshot_clear_values(&fixture->snapshot);
    return fixture->state && collector->sample(fixture->state, tick, &why);
}

json_t *fixture_restart(struct fixture *fixture)
{
    json_t *saved = fixture->collector->save(fixture->state);
    collector_close(fixture->collector, fixture->state);
    snapshot_free(&fixture->snapshot);
    snapshot_init(&fixture->snapshot);
    fixture->state = NULL;
    fixture->job.checkpoint = saved;
    return saved;
}

double fixture_value(const struct fixture *fixture, enum metric_id metric,
                     const char *const *labels)
{
    size_t id = snapshot_find(&fixture->snapshot, 0, metric, labels);
    return id == SIZE_MAX ? NAN : series_value(&fixture->snapshot.series.items[id]);
}

const char *fixture_reason(const struct fixture *fixture, const char *metric)
{
    const char *reason =
        json_string_at(json_object_get(fixture->snapshot.meta, "unavailable"), metric);
    return reason ? reason : "";
}

const json_t *fixture_level(const struct fixture *fixture, const char *level)
{
    return json_object_get(json_object_get(fixture->snapshot.meta, "levels"), level);
}

void fixture_skip(bool lacks_hardware, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_message(format, arguments);
    va_end(arguments);
    print_message("\n");
    const char *ci = getenv("CI");
    if (!lacks_hardware && ci && *ci && strcmp(ci, "0") != 0 && strcmp(ci, "false") != 0)
        fail_msg("%s", "In CI no test may be skipped");
    _skip(__FILE__, __LINE__);
    abort();
}

void fixture_assert_close(double actual, double expected, const char *file, int line)
{
    if (fabs(actual - expected) <= 1e-4 * fabs(expected) + 1e-9)
        return;
    print_error("%.9g is not %.9g\n", actual, expected);
    _fail(file, line);
}
