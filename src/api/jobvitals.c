/* libjobvitals. It runs inside the user's program, so it may need no library but C's. */
#include "jobvitals/jobvitals.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "sampler/marks.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED const char *jobvitals_version(void)
{
    return JOBVITALS_VERSION;
}

EXPORTED int jobvitals_mark(const char *name, char *why, size_t why_bytes)
{
    int callers_errno = errno;
    struct error error;
    bool is_marked = name && *name && strlen(name) <= MARK_MAX_BYTES
                         ? marks_send(name, &error)
                         : error_set(&error, "a phase's name has 1 to %d bytes", MARK_MAX_BYTES);
    if (!is_marked && why)
        snprintf(why, why_bytes, "%s", error.text);
    errno = callers_errno;
    return is_marked ? 0 : -1;
}
