/* Reads the stacks of recordings into a tree of calls. */
#pragma once

#include "query/flame_tree.h"
#include "recording/reader.h"

/* Spans from 0 to the end, about `most` at most, and more to have an edge at each of the snapshot's
 * marks. */
void flame_add_timeline(struct flame *flame, const struct snapshot *snapshot, int64_t end_us,
                        size_t most);
/* Counts the recording's stacks in the spans from `first_span` on. A slice of time counts where its
 * middle lies. */
void flame_read_stacks(struct flame *flame, size_t first_span, const char *path,
                       const struct snapshot *snapshot);
/* Fills in those spans' CPU time. It uses the reader up. */
void flame_read_cpu_time(struct flame *flame, size_t first_span, struct reader *reader);
/* Does both. False on failure. */
bool flame_read_file(struct flame *flame, size_t first_span, const char *path, struct error *why);
