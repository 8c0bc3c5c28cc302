#include "base/clock.h"

#include <sys/timerfd.h>

int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return -1;
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND};
}

void clock_sleep_ns(int64_t ns)
{
    struct timespec duration = clock_timespec(ns);
    nanosleep(&duration, NULL);
}

int clock_open_timer(void)
{
    return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
}

void clock_set_timer(int fd, int64_t time_ns, int64_t interval_ns)
{
    struct itimerspec times = {clock_timespec(interval_ns), clock_timespec(time_ns)};
    timerfd_settime(fd, TFD_TIMER_ABSTIME, &times, NULL);
}
