/* Decodes the records that the kernel writes to a perf ring; perf_event_open(2) has the layouts. */
#pragma once

#include <linux/perf_event.h>

#include "profile/native/modules.h"
#include "profile/native/registers.h"

#define RING_SAMPLE_FIELDS                                                                         \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN |                 \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

enum ring_record_kind {
    RING_SAMPLE,
    RING_MAP,
    RING_FORK,
    RING_EXEC,
    RING_RENAME,
    RING_LOST
};

struct thread_state {
    uint64_t abi; /* PERF_SAMPLE_REGS_ABI_NONE for a kernel thread */
    struct registers registers;
    struct text stack; /* from the stack pointer up */
};

/* It points into the bytes that it was decoded from. Only the fields of its kind are set. */
struct ring_record {
    enum ring_record_kind kind;
    int64_t time_ns;
    pid_t pid, thread, parent;

    uint64_t event_id;
    const uint64_t *kernel_addresses; /* innermost first, among PERF_CONTEXT_* marks */
    size_t kernel_count;
    struct thread_state user;

    struct mapping mapping;
    struct file_identity file;
    const char *name;
    uint64_t lost_count;
};

/* Where in a record its time is. */
size_t ring_record_time_offset(const struct perf_event_header *header);
/* False for a record that is of no use here. */
bool ring_record_decode(const struct perf_event_header *header, struct ring_record *out);
