/* Preloaded, it makes one pread of a recording fail with EIO. FAILING_READ says which, from 1. When
 * that happens, it makes the file "failed". */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    static _Atomic long count;
    const char *failing = getenv("FAILING_READ");
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!failing || readlink(link, path, sizeof path - 1) < 0 || fnmatch("*.jvr", path, 0) != 0 ||
        ++count != strtol(failing, NULL, 10))
        return syscall(SYS_pread64, fd, buf, nbytes, offset);
    close(creat("failed", 0644));
    errno = EIO;
    return -1;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    return pread(fd, buf, nbytes, offset);
}
