/* Preloaded, it sets the wall clock back by an hour at each reading. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    static time_t behind_seconds;
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME)
        now->tv_sec -= behind_seconds += 3600;
    return status;
}
