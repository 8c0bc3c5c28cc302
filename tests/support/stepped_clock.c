/* Preloaded, it sets the wall clock back by an hour at each reading. If CLOCK_BEHIND names a file,
 * the clock is instead behind by as many seconds as that file has bytes. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    static time_t behind_seconds;
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock != CLOCK_REALTIME)
        return status;
    const char *path = getenv("CLOCK_BEHIND");
    struct stat file;
    if (!path)
        now->tv_sec -= behind_seconds += 3600;
    else if (stat(path, &file) == 0)
        now->tv_sec -= file.st_size;
    return status;
}
