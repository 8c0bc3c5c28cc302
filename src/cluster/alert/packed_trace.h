/* Keeps a trace small while it waits for more samples. Most of a job's signals never change, and
 * rules read the others in single precision. */
#pragma once

#include "base/buffer.h"
#include "query/trace.h"

/* Moves the cells into the empty `out`. Until they are back, the trace may only be freed. */
void packed_trace_pack(struct trace *trace, struct buffer *out);
/* Empties `packed`. Each cell then weighs as much as its row lasts. */
void packed_trace_unpack(struct trace *trace, struct buffer *packed);
