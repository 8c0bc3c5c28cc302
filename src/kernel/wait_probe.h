/* Copies what wait4 returns to a shell. A hardware breakpoint after that call makes the kernel save
 * the shell's registers and the top of its stack, without stopping it or changing its memory. It
 * needs x86-64 or aarch64, perf_event_paranoid of 2 or less, and leave to read /proc/PID/syscall.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct wait_probe {
    pid_t shell;
    int fd;
    struct perf_event_mmap_page *ring;
    int64_t stack_address; /* tells the program from the next one that the process runs */
    bool is_stale;
    bool has_lost;         /* the ring was full */
    bool sees_other_calls; /* the C library makes them from the same place */
};

/* Fails with EAGAIN unless the shell is in wait4 now, which shows where the call is. Each result is
 * announced with SIGIO, which the caller must have blocked. */
bool wait_probe_open(struct wait_probe *probe, pid_t shell);
/* The next child that the shell has waited for. False if there is none yet. */
bool wait_probe_next(struct wait_probe *probe, pid_t *child, int *status);
/* Sets `is_stale` if the shell has ended, or has become another program. */
void wait_probe_check(struct wait_probe *probe);
void wait_probe_close(struct wait_probe *probe);
