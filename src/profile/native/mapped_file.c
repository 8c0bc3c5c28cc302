#include "profile/native/mapped_file.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* On overlayfs and btrfs, stat gives another device than the mapping has. On overlayfs it may also
 * put the layer in the inode's high bits. */
static bool is_same_file(int fd, const struct file_identity *file)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint32_t)status.st_ino != (uint32_t)file->inode)
        return false;
    long generation = 0;
    return !file->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
           (uint32_t)generation == (uint32_t)file->generation;
}

/* Frees `path`. */
static int open_if_same(char *path, const struct file_identity *file)
{
    int fd = binary_open_path(path);
    free(path);
    if (fd >= 0 && !is_same_file(fd, file))
        file_close(&fd);
    return fd;
}

static bool is_program_of(pid_t pid, const struct file_identity *file)
{
    char link[32], target[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return readlink(link, target, sizeof target - 1) > 0 &&
           strncmp(target, file->path, strlen(file->path)) == 0;
}

int mapped_file_open(const struct file_identity *file, pid_t pid, uint64_t start, uint64_t end)
{
    int fd = open_if_same(alloc_format("/proc/%d/root%s", pid, file->path), file);
    if (fd < 0)
        fd = open_if_same(alloc_string(file->path), file);
    /* These two reach a deleted file while the process lives. The second needs privilege. */
    if (fd < 0 && is_program_of(pid, file))
        fd = open_if_same(alloc_format("/proc/%d/exe", pid), file);
    if (fd < 0)
        fd = open_if_same(alloc_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end),
                          file);
    return fd;
}

bool mapped_file_open_vdso(struct binary *out)
{
    /* libelf wants memory that it may write to. */
    static char *copy;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return false;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    if (!copy)
        copy = memcpy(alloc_zeroed(1, size), header, size);
    *out = (struct binary){elfutils.elf_memory(copy, size), -1};
    return out->elf;
}
