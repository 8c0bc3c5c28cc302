/* Copies chosen series of one snapshot into another, and defines them there on first use. */
#pragma once

#include "recording/snapshot.h"

/* Zero is a valid one. It serves one pair of snapshots. */
struct mirror {
    ARRAY(size_t) ids;  /* by the source's ids: the copy's, plus 1 */
    bool reuses_series; /* those that an earlier mirror of this kind has defined in the copy */
};

/* Copies the value of a series that is present, and that of its clock. */
void mirror_copy(struct mirror *mirror, const struct snapshot *from, size_t id,
                 struct snapshot *to);
/* Leaves it ready for another pair. */
void mirror_free(struct mirror *mirror);
