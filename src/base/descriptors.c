#include "base/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static void close_descriptors(bool only_inherited, int kept)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != kept && fd != dirfd(directory) &&
            (!only_inherited || fcntl(fd, F_GETFD) == 0))
            close(fd);
    }
    closedir(directory);
}

void descriptors_close_inherited(void)
{
    close_descriptors(true, -1);
}

void descriptors_close_all_but(int kept)
{
    close_descriptors(false, kept);
}

void descriptors_redirect_to_null(int fd)
{
    int null = open("/dev/null", O_RDWR);
    if (null < 0) {
        close(fd);
    } else if (null != fd) {
        dup2(null, fd);
        close(null);
    }
}
