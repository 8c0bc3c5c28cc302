/* Reads the stacks of recordings into a tree of calls. */
#pragma once

#include "query/flame_tree.h"
#include "recording/reader.h"

/* Spans over all of the recording, about `most` at most, and more to have an edge at each mark. */
void flame_add_timeline(struct flame *flame, const struct reader *reader, size_t most);
/* Counts the recording's stacks in the spans from `first_span` on. A slice of time counts where its
 * middle lies. */
void flame_read_stacks(struct flame *flame, size_t first_span, const char *path,
                       const struct snapshot *snapshot);
/* Fills in those spans' CPU time. It uses the reader up. */
void flame_read_cpu_time(struct flame *flame, size_t first_span, struct reader *reader);
/* All of a recording's stacks, in one span. False on failure. */
bool flame_read_whole(struct flame *flame, const char *path, struct error *why);
