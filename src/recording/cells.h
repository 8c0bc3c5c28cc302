/* A notebook's cells: the records that say when each started and ended. */
#pragma once

#include "recording/snapshot.h"

/* Takes in one record, and makes the cell a phase. False if the record makes no sense. */
bool cells_add_record(struct snapshot *snapshot, json_t *record);
/* The first cell that ends at this time or later; SIZE_MAX if there is none. */
size_t cells_from(const struct snapshot *snapshot, int64_t time_us);
/* The cell that a sample at this time belongs to, or NULL. The one at its start does not. */
const struct cell *cells_at(const struct snapshot *snapshot, int64_t time_us);
