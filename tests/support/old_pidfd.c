/* Preloaded, it makes a pidfd answer as before Linux 6.13, which knew no question about its
 * process.
 */
#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PIDFD_REQUESTS 0xFF

int ioctl(int fd, unsigned long request, ...)
{
    if (_IOC_TYPE(request) == PIDFD_REQUESTS) {
        errno = ENOTTY;
        return -1;
    }
    va_list more;
    va_start(more, request);
    void *argument = va_arg(more, void *);
    va_end(more);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}
