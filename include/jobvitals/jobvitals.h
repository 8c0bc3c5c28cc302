/* What a program can tell the monitor that records it. Link with `pkg-config --libs jobvitals`. */
#pragma once

#include <stddef.h>

#include "jobvitals/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The library's release, which may be newer than the JOBVITALS_VERSION compiled with. */
const char *jobvitals_version(void);

/* Starts a named phase, as `jobvitals mark` does, and returns 0 once each monitor of the job has
 * taken a sample. Any thread may call it.
 *
 * Otherwise, as when nothing records the job, it returns -1 and writes the reason into `why`, cut
 * to `why_bytes`. `why` may be NULL. It prints nothing and leaves errno alone. */
int jobvitals_mark(const char *name, char *why, size_t why_bytes);

#ifdef __cplusplus
}
#endif
