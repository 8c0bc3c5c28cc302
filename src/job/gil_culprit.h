/* The thread and the line that held the GIL most in a recording, for a finding to name. */
#pragma once

#include "base/pool.h"
#include "recording/wire.h"

/* Zero if there is none. */
struct gil_culprit {
    const char *thread, *place;
    double seconds, share; /* the second: of the time that any thread of its process held it */
};

struct gil_scan *gil_scan_new(void);
/* Takes each record of a recording in turn. */
void gil_scan_take(struct gil_scan *scan, const struct record *record);
/* Frees the scan. The strings belong to the pool. */
struct gil_culprit gil_scan_finish(struct gil_scan *scan, struct pool *pool);
