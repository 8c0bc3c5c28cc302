/* The most memory that a level has held, also between two samples.
 *
 * The kernel's high-water marks see every peak, but include mapped files or page cache. What is
 * known of those is subtracted. What is not known is ruled out by a ceiling: memory can grow only
 * by page faults, so a mark that the faults do not explain was a file. */
#pragma once

#include "collect/cgroup_usage.h"
#include "collect/job/process_set.h"
#include "collect/job/reap.h"

struct peak {
    const char *root;
    int64_t bytes;
    int64_t memory_bytes, memory_before_bytes; /* at the latest two samples */
    int64_t ceiling_bytes;                     /* without huge pages */
    int64_t huge_pages_at_start, bytes_per_fault;
    int64_t largest_mark_bytes, largest_mapped_bytes; /* over the processes seen */
};

void peak_init(struct peak *peak, const char *root);
/* Call first at each tick. `step` is the usage since the tick before. */
void peak_add_sample(struct peak *peak, int64_t memory_bytes, const struct usage *step);
void peak_add_measurement(struct peak *peak, int64_t bytes);
/* These two return the most that the process itself held, or 0 if its mark says nothing new. */
int64_t peak_add_process(struct peak *peak, const struct process *process);
int64_t peak_add_reaped(struct peak *peak, const struct reaped_child *child);
/* `offset_bytes` of the group's memory are not the job's. */
void peak_add_cgroup(struct peak *peak, const struct cgroup_usage *now,
                     const struct cgroup_usage *before, const struct usage *step,
                     int64_t offset_bytes);
