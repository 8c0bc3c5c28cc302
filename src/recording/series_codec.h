/* The payload of a series record: definitions of consecutive ids, compressed. */
#pragma once

#include "base/buffer.h"
#include "recording/snapshot.h"

void series_encode(struct buffer *out, const struct snapshot *snapshot, size_t first, size_t count);
/* Ids that are already defined stay as they are. */
bool series_decode(struct text payload, struct snapshot *snapshot);
