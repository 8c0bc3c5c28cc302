/* Opens the very file that a process has mapped, and not one that has since taken its name. */
#pragma once

#include <sys/types.h>

#include "profile/native/binary.h"

#define MAPPED_FILE_VDSO "[vdso]"

struct file_identity {
    const char *path; /* as the process sees it */
    uint32_t major, minor;
    uint64_t inode;
    uint64_t generation; /* tells apart the files that have had this inode; 0 if unknown */
};

/* `start` and `end` are those of the mapping. Returns -1 if the file cannot be reached. */
int mapped_file_open(const struct file_identity *file, pid_t pid, uint64_t start, uint64_t end);
/* Our own, which is that of every 64-bit process. */
bool mapped_file_open_vdso(struct binary *out);
