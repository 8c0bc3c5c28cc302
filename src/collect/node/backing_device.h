/* The block device that holds a directory. */
#pragma once

#include "base/error.h"

/* Its name in /proc/diskstats, which the caller frees; or NULL. */
char *backing_device_of(const char *root, const char *directory, struct error *why);
