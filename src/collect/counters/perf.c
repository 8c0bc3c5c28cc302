#include "collect/counters/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

int perf_open(const struct perf_code *code, struct perf_target target, int leader_fd)
{
    /* The memory controllers refuse any of the bits that exclude something. */
    bool of_thread = target.thread != -1, waits = target.from_exec && leader_fd < 0;
    struct perf_event_attr attributes = {
        .size = PERF_ATTR_SIZE_VER1,
        .type = code->type,
        .config = code->config[0],
        .config1 = code->config[1],
        .config2 = code->config[2],
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = of_thread,
        .exclude_kernel = of_thread,
        .exclude_hv = of_thread,
        .disabled = waits,
        .enable_on_exec = waits,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, target.thread, target.core, leader_fd,
                        PERF_FLAG_FD_CLOEXEC);
}

bool perf_read(int fd, struct perf_reading *out)
{
    return read(fd, out, sizeof *out) == sizeof *out;
}

struct perf_step perf_advance(struct perf_reading *baseline, struct perf_reading now)
{
    /* A thread that exits during the read can be missed, or counted twice, for that one read. */
    if (now.count < baseline->count || now.enabled_ns < baseline->enabled_ns ||
        now.running_ns < baseline->running_ns)
        return (struct perf_step){0};
    struct perf_step step = {.enabled_ns = now.enabled_ns - baseline->enabled_ns,
                             .running_ns = now.running_ns - baseline->running_ns};
    if (step.running_ns) {
        step.count = (double)(now.count - baseline->count) * (double)step.enabled_ns /
                     (double)step.running_ns;
        *baseline = now;
    }
    return step;
}

bool perf_explain(const char *root, int cause, bool whole_node, struct error *why)
{
    bool is_denied = cause == EACCES || cause == EPERM;
    if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV ||
        (is_denied && !file_has_match("@(cpu|armv)*", "%s/sys/bus/event_source/devices", root))) {
        error_coded(why, REASON_NO_HARDWARE, "the kernel offers no such hardware counter here");
        return error_advise(why, "in a virtual machine, turn on the virtual PMU");
    }
    return perf_explain_refusal(root, cause, whole_node, "counting", why);
}

bool perf_explain_refusal(const char *root, int cause, bool whole_node, const char *activity,
                          struct error *why)
{
    int64_t paranoia;
    bool is_denied = cause == EACCES || cause == EPERM;
    if (is_denied && file_read_integer(&paranoia, "%s/proc/sys/kernel/perf_event_paranoid", root) &&
        paranoia > (whole_node ? 0 : 2)) {
        error_coded(why, REASON_NO_PERMISSION,
                    "kernel.perf_event_paranoid is %d, which forbids %s %s", (int)paranoia,
                    activity, whole_node ? "the whole node" : "even your own processes");
        return error_advise(
            why, whole_node ? "sysctl kernel.perf_event_paranoid=0, or run with CAP_PERFMON"
                            : "sysctl kernel.perf_event_paranoid=2");
    }
    errno = cause;
    error_system(why, "perf_event_open failed");
    return error_advise(why, is_denied || cause == ENOSYS
                                 ? "allow perf_event_open in the seccomp or security profile"
                                 : NULL);
}
