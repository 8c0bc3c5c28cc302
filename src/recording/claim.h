/* Takes a recording's name for one monitor, unless that would destroy a file of another kind, or
 * the recording of another monitor that was given the same name. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Who records. It owns no memory. */
struct recording_owner {
    char host[65];
    char group[48];    /* the id of the job, or of its array; "" outside a scheduler */
    char member[72];   /* which task of the array, and which rank */
    bool has_siblings; /* the group has other members, which may run before, after or beside it */
    bool has_other_nodes;
};

/* Adds what a recording starts with. `owner` may be NULL. */
void claim_put_start(struct buffer *out, const struct recording_owner *owner);
/* Locks and empties the file, which `fd` has open for writing. If it must be kept, errno is EEXIST.
 * `owner` may be NULL. */
bool claim_file(int fd, const char *path, const struct recording_owner *owner, struct error *why);
