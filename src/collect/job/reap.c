#include "collect/job/reap.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define BLOCK_BYTES 512

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

bool reap_child(pid_t pid, struct reaped_child *out)
{
    *out = (struct reaped_child){.pid = pid};
    clockid_t clock;
    struct buffer scratch = {0};
    if (proc_is_ours() && proc_stat_read("", pid, &out->stat) &&
        file_read_piece(&scratch, "/proc/%d/schedstat", pid))
        thread_times_parse(buffer_text(&scratch), &out->times);
    if (clock_getcpuclockid(pid, &clock) == 0)
        out->own_cpu_ns = at_least_zero(clock_read_ns(clock));

    out->cores = limits_read_affinity(pid);

    /* A zombie's own io file is closed to us, but waiting adds its counts to ours. */
    int io_fd = file_open("/proc/self/io");
    struct proc_io before, after;
    struct rusage used;
    bool has_calls = proc_io_parse(file_reread_text(io_fd, &scratch), &before);
    int64_t own_chars = (int64_t)scratch.length;
    bool reaped = wait4(pid, &out->status, WNOHANG | __WALL, &used) == pid;
    has_calls = has_calls && proc_io_parse(file_reread_text(io_fd, &scratch), &after);
    buffer_free(&scratch);
    file_close(&io_fd);
    if (!reaped) {
        free(out->cores.items);
        return false;
    }

    int64_t *total = out->total.of;
    total[USAGE_CPU_NS] = nanoseconds(used.ru_utime) + nanoseconds(used.ru_stime);
    total[USAGE_SYSTEM_NS] = nanoseconds(used.ru_stime);
    total[USAGE_FAULTS] = used.ru_minflt + used.ru_majflt;
    total[USAGE_READ_BYTES] = used.ru_inblock * BLOCK_BYTES;
    total[USAGE_WRITE_BYTES] = used.ru_oublock * BLOCK_BYTES;
    if (has_calls) {
        const int64_t own_reads = 1;
        total[USAGE_READ_CALLS] = after.read_calls - before.read_calls - own_reads;
        total[USAGE_WRITE_CALLS] = after.write_calls - before.write_calls;
        total[USAGE_READ_CHARS] = after.read_chars - before.read_chars - own_chars;
        total[USAGE_WRITTEN_CHARS] = after.written_chars - before.written_chars;
    }
    out->high_water_bytes = used.ru_maxrss * KIB;
    return true;
}
