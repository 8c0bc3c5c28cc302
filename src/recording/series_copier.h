/* Copies chosen series of one snapshot into another, and defines them there on first use. */
#pragma once

#include "recording/snapshot.h"

/* Zero is a valid one. It serves one pair of snapshots. */
struct series_copier {
    ARRAY(size_t) ids;  /* by the source's ids: the copy's, plus 1 */
    bool reuses_series; /* those that an earlier copier of this kind has defined in the copy */
};

/* Copies the value of a series that is present, and that of its clock. */
void series_copier_copy(struct series_copier *copier, const struct snapshot *from, size_t id,
                        struct snapshot *to);
/* Leaves it ready for another pair. */
void series_copier_free(struct series_copier *copier);
