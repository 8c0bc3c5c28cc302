/* The wall-clock seconds in which this host has recorded. After the clock is set back they come
 * again, and ClickHouse holds only one point for each. So a file names those that still lie ahead,
 * and its points of such a span go into one second after it, which no other file has. */
#pragma once

#include "query/points.h"

/* Zero is a valid one. */
struct taken_seconds {
    second_span_list spans; /* in order, and apart */
    /* Since the clock was last set, or the agent started. The times are monotonic. */
    int64_t from_us, last_us, clock_lead_us;
};

/* Takes in what the node's files in this folder cover. */
void taken_seconds_load(struct taken_seconds *taken, const char *folder);
/* Call at each of the node's samples. True if the clock has been set since the one before. */
bool taken_seconds_follow(struct taken_seconds *taken, const struct snapshot *node);
/* Call before new files get their first sample. False if no span lies ahead. */
bool taken_seconds_reserve(struct taken_seconds *taken);
/* A new array for the metadata of a new file of this source. NULL if it needs none. */
json_t *taken_seconds_to_json(const struct taken_seconds *taken, const struct snapshot *source);
