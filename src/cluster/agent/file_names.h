/* The names of a folder's recordings, which are a stem and a time. No two have the same time,
 * however fast they follow each other, and even if the clock is set back. The times are kept in
 * memory, since the tick may not wait for the disk. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

#define FILE_NAMES_PATTERN "@(node|job-*)-[0-9]*T[0-9]*.[0-9][0-9][0-9]Z.jvr"

/* Zero is a valid one. */
struct file_names {
    ARRAY(int64_t) times_ms;
    int64_t latest_ms;
};

/* Takes in the names that are in this folder. */
void file_names_load(struct file_names *names, const char *folder);
/* The caller frees the name. */
char *file_names_add(struct file_names *names, const char *stem, int64_t now_ms);
void file_names_remove(struct file_names *names, const char *name);
