/* Preloaded, it makes each tick due as soon as the one before is over. */
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

int timerfd_settime(int fd, int flags, const struct itimerspec *wanted, struct itimerspec *before)
{
    (void)flags, (void)wanted;
    const struct itimerspec hurried = {.it_interval.tv_nsec = 20000, .it_value.tv_nsec = 20000};
    return (int)syscall(SYS_timerfd_settime, fd, 0, &hurried, before);
}
