/* Preloaded, it puts the kernel's software events in the place of the hardware's: cycles are then
 * nanoseconds of CPU time, and every other event is a page fault. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);

    if (number == SYS_perf_event_open) {
        struct perf_event_attr *event = first;
        /* Tests count their own processes only. */
        if ((pid_t)rest[0] == -1) {
            errno = EACCES;
            return -1;
        }
        int is_cycles =
            event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES;
        event->type = PERF_TYPE_SOFTWARE;
        event->config = is_cycles ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
    }
    return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
