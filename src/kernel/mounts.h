/* The lines of /proc/PID/mountinfo. */
#pragma once

#include <limits.h>

#include "base/text.h"

struct mount_entry {
    char root[PATH_MAX]; /* the part of the file system that is mounted */
    char point[PATH_MAX];
    char source[PATH_MAX];
    struct text device_number, type, options;
};

/* Takes the next line that parses. Later mounts hide earlier ones. */
bool mounts_next(struct text *mountinfo, struct mount_entry *out);
/* Blanks and backslashes in paths come as three octal digits. */
void mounts_unescape(struct text word, char out[PATH_MAX]);
/* What follows `directory` in `path` ("" or "/..."), or NULL if it is not inside. */
const char *mounts_path_below(const char *path, const char *directory);
