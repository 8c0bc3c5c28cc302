/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
/* /proc counts time in USER_HZ, which is 100 on every architecture but Alpha. */
#define NS_PER_TICK (10 * NS_PER_MS)

/* -1 if the clock does not exist, as for a process that is gone. */
int64_t clock_read_ns(clockid_t clock);
int64_t clock_now_ns(void);
struct timespec clock_timespec(int64_t ns);
void clock_sleep_ns(int64_t ns);
/* A descriptor that can be read when its timer has expired. */
int clock_open_timer(void);
/* It expires at this monotonic time, or never for 0; and then at each interval, unless that is 0.
 */
void clock_set_timer(int fd, int64_t time_ns, int64_t interval_ns);
