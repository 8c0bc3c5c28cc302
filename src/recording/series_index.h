/* Series by name and labels, defined on first use: for sources whose devices come and go. */
#pragma once

#include "recording/snapshot.h"

/* The id of the series; SIZE_MAX once the snapshot is full. It finds only those that it defined.
 * `labels` may be NULL. */
size_t snapshot_intern(struct snapshot *snapshot, const struct metric *metric,
                       const char *const *labels);
/* Gives that series a value, in the catalogue's scale. */
void snapshot_put(struct snapshot *snapshot, enum metric_id metric, const char *const *labels,
                  int64_t steps);
/* The same for one member of a family. "Active(anon)" is named Active_anon. */
void snapshot_put_member(struct snapshot *snapshot, enum metric_id family, struct text member,
                         const char *const *labels, int64_t steps);