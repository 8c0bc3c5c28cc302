#include "kernel/wait_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "kernel/proc_parse.h"

#define RING_BYTES (128 * KIB)
#define MAPPED_BYTES (RING_BYTES + (size_t)getpagesize())
#define STACK_BYTES 1024 /* the status is a local variable of wait4's caller */

/* The call leaves its result in one register, and the others as they were. `purpose` tells it from
 * other calls that glibc 2.41 makes from the same place. */
#ifdef __aarch64__
/* x0, x1, x8 and sp. The result has replaced the first argument, but the call's number is there. */
#define REGISTERS 0x80000103
#define TO_WAIT SYS_wait4
#define BREAKPOINT_BYTES 4
#else
/* ax, si, di and sp. No other call succeeds with -1 as its first argument, with which a shell waits
 * for any child. */
#define REGISTERS 0xb1
#define TO_WAIT (-1)
#define BREAKPOINT_BYTES sizeof(long)
#endif

struct sample {
    struct perf_event_header header;
    uint64_t abi, result, status_address, purpose, stack_address, asked_bytes;
    char stack[STACK_BYTES];
    uint64_t stack_bytes;
};

/* The file has the call's number first, and the address of the next instruction last. */
static bool find_return_address(pid_t shell, __u64 *address)
{
    char *line = file_read_line("/proc/%d/syscall", shell);
    if (!line)
        return false;
    const char *last = strrchr(line, ' ');
    *address = last && strtol(line, NULL, 10) == SYS_wait4 ? strtoull(last, NULL, 16) : 0;
    free(line);
    errno = EAGAIN;
    return *address;
}

static int64_t read_stack_address(pid_t pid)
{
    struct proc_stat stat;
    return proc_stat_read("", pid, &stat) ? stat.stack_address : -1;
}

bool wait_probe_open(struct wait_probe *probe, pid_t shell)
{
#if !defined(__x86_64__) && !defined(__aarch64__)
    errno = ENOSYS;
    return false;
#endif
    struct perf_event_attr breakpoint = {
        .size = PERF_ATTR_SIZE_VER3,
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_X,
        .bp_len = BREAKPOINT_BYTES,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = STACK_BYTES,
        .wakeup_events = 1,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int64_t stack_address = read_stack_address(shell);
    if (!find_return_address(shell, &breakpoint.bp_addr))
        return false;
    int fd = (int)syscall(SYS_perf_event_open, &breakpoint, shell, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *ring = fd >= 0 && fcntl(fd, F_SETOWN, getpid()) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0
                     ? mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    if (ring == MAP_FAILED)
        file_close(&fd);
    *probe =
        (struct wait_probe){.shell = shell, .fd = fd, .ring = ring, .stack_address = stack_address};
    return fd >= 0;
}

static bool take_record(struct wait_probe *probe, struct sample *out)
{
    struct perf_event_mmap_page *ring = probe->ring;
    uint64_t unread = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) - ring->data_tail;
    if (!unread)
        return false;
    /* The kernel reports a loss only with its next record, which may never come. */
    probe->has_lost |= unread + 2 * sizeof *out > RING_BYTES;
    const char *data = (const char *)ring + getpagesize();
    size_t at = ring->data_tail % RING_BYTES,
           before_wrap = (size_t)min64(RING_BYTES - (int64_t)at, sizeof *out);
    memcpy(out, data + at, before_wrap);
    memcpy((char *)out + before_wrap, data, sizeof *out - before_wrap);
    __atomic_store_n(&ring->data_tail, ring->data_tail + out->header.size, __ATOMIC_RELEASE);
    return true;
}

bool wait_probe_next(struct wait_probe *probe, pid_t *child, int *status)
{
    for (struct sample sample; take_record(probe, &sample);) {
        probe->has_lost |= sample.header.type == PERF_RECORD_LOST;
        probe->sees_other_calls |=
            sample.header.type == PERF_RECORD_SAMPLE && (int)sample.purpose != TO_WAIT;
        uint64_t offset = sample.status_address - sample.stack_address;
        if (sample.header.type != PERF_RECORD_SAMPLE || sample.header.size != sizeof sample ||
            (int)sample.purpose != TO_WAIT || (pid_t)sample.result <= 0 || offset >= STACK_BYTES ||
            offset + sizeof *status > sample.stack_bytes)
            continue;
        *child = (pid_t)sample.result;
        memcpy(status, sample.stack + offset, sizeof *status);
        if (WIFEXITED(*status) || WIFSIGNALED(*status))
            return true;
    }
    return false;
}

void wait_probe_check(struct wait_probe *probe)
{
    probe->is_stale = read_stack_address(probe->shell) != probe->stack_address;
}

void wait_probe_close(struct wait_probe *probe)
{
    munmap(probe->ring, MAPPED_BYTES);
    file_close(&probe->fd);
}
