/* The monitor's copy of what one thread of the helper process has read. */
#pragma once

#include "collect/collector.h"
#include "sampler/helper_messages.h"

struct helper_thread {
    char *part_name; /* NULL for thread 0 */
    bool is_done;    /* it will read no more */
    bool is_overdue; /* we have waited for it in vain, and will not again before it answers */
    struct helper_reply latest; /* `ended_ns` is 0 before the first reading */
    int64_t known_since_ns;

    struct snapshot copy;
    unsigned merged_revision;
    ARRAY(size_t) ids; /* in the monitor's snapshot, by the copy's ids */
    bool has_clock;
    size_t clock;
};

void helper_thread_init(struct helper_thread *thread, const char *part_name);
/* Adds what is new in the copy's metadata. What `out` has already stays. */
void helper_thread_merge_meta(struct helper_thread *thread, struct snapshot *out);
/* Gives the tick's snapshot the latest reading. False if it has no value. */
bool helper_thread_record(struct helper_thread *thread, const char *collector,
                          const struct tick *tick);
/* Gives the tick's snapshot a `gpu_up` of 0 for the GPU that the thread reads, if it reads one. */
void helper_thread_record_lost_gpu(const struct helper_thread *thread, const struct tick *tick);
void helper_thread_free(struct helper_thread *thread);
