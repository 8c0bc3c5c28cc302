#include "kernel/pidfd.h"

#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* the same on every architecture that we run on */
#endif

/* The first version of the kernel's struct pidfd_info. */
struct process_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
};

#define GET_INFO _IOWR(0xFF, 11, struct process_info)
#define INFO_EXIT (UINT64_C(1) << 3)

int pidfd_open_process(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

bool pidfd_tells_of_processes(void)
{
    int fd = pidfd_open_process(getpid());
    bool tells = fd >= 0 && ioctl(fd, GET_INFO, &(struct process_info){0}) == 0;
    file_close(&fd);
    return tells;
}

bool pidfd_read_status(int fd, int *status)
{
    struct process_info info = {.mask = INFO_EXIT};
    bool is_known = ioctl(fd, GET_INFO, &info) == 0 && info.mask & INFO_EXIT;
    *status = info.status;
    return is_known;
}
