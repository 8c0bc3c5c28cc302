/* What the monitor and its helper process tell each other.
 *
 * Thread 0 of a collector opens it, and reads it unless it has parts. Thread N + 1 reads part N.
 * Each thread fills a snapshot, of which the monitor keeps a copy. */
#pragma once

#include "base/buffer.h"
#include "recording/snapshot.h"

struct helper_request {
    uint64_t serial;   /* from 1 */
    int64_t wanted_ns; /* when the next sample is due; 0 for at once */
    int64_t last;      /* a flag, as wide as the rest so that there is no padding to send */
};

enum helper_reply_kind {
    HELPER_OPENED,
    HELPER_CANNOT_OPEN,
    HELPER_READING,
};

struct helper_reply {
    enum helper_reply_kind kind;
    size_t collector, thread;
    uint64_t serial; /* of the request that a reading answers */
    int64_t began_ns, ended_ns;
};

/* How much of a thread's snapshot the monitor has been sent. */
struct helper_sent {
    unsigned meta_revision;
    size_t series_count;
};

/* Appends one record of recording/wire.h. The names of parts go with HELPER_OPENED. */
void helper_reply_encode(struct buffer *out, const struct helper_reply *reply, string_list parts,
                         const struct snapshot *snapshot, struct helper_sent *sent);
/* Adds the names of parts. The rest of the payload is for helper_copy_update. */
struct helper_reply helper_reply_decode(struct text *payload, string_list *parts);
void helper_copy_update(struct text rest, struct snapshot *copy);
