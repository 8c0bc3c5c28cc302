/* A snapshot as Prometheus text. */
#pragma once

#include "base/buffer.h"
#include "query/totals.h"

/* Hardware counters start at 0 with each sampler, so the figures derived from them over `totals`
 * take their place. */
void prometheus_write(struct buffer *out, const struct snapshot *snapshot,
                      const struct totals *totals);
/* As in `a="b",c="d"`, without the braces. */
void prometheus_write_labels(struct buffer *out, char *const *labels);
