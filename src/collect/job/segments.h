/* What resident sizes get wrong about shared memory: they count a page once for each view of it,
 * and miss segments that nobody maps. Either shows as a difference between the growth of those
 * sizes and of the node's shared memory, and only then are the segments scanned. */
#pragma once

#include "collect/job/segment_scan.h"

struct segments {
    struct held_segments held; /* as scanned, less what the node has lost since */
    int64_t node_growth_bytes; /* the most since the last scan */
    bool trusts_sizes;         /* no scan can follow, so all growth counts */

    struct segment_scan *scan;
    /* When the last scan that has come in started, and when the latest one did. */
    struct segment_totals {
        int64_t node_bytes, resident_bytes;
    } scanned, started;
    int64_t scanned_held_bytes, paid_until_ns;
    int64_t unscanned_bytes; /* what processes that are older than the monitor can hold */
    bool has_run;
};

/* Returns the shared memory at the start of a scan that has just come in, or else -1. */
int64_t segments_update(struct segments *segments, const struct process_set *set,
                        const struct tick *tick);
/* The process's shared memory with each page once. Growth beyond the node's awaits a scan. */
int64_t segments_mapped_bytes(const struct segments *segments, const struct process *process);
/* What the set holds beyond the `mapped_bytes` that are counted already. */
int64_t segments_unmapped_bytes(const struct segments *segments, int64_t mapped_bytes);
/* How far a scan could move the total; 0 while none can start. */
int64_t segments_doubt_bytes(const struct segments *segments, const struct process_set *set,
                             const struct tick *tick);
void segments_start_scan(struct segments *segments, const struct process_set *set,
                         const struct tick *tick);
void segments_free(struct segments *segments);
