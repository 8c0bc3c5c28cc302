/* A snapshot as Prometheus text. */
#pragma once

#include "base/buffer.h"
#include "query/totals.h"

/* Hardware counters start at 0 with each sampler, so the figures derived from them over `totals`
 * take their place. */
void prometheus_write(struct buffer *out, const struct snapshot *snapshot,
                      const struct totals *totals);

/* A snapshot, or its job_* series alone with the label job_id if `job` is set. */
struct prometheus_source {
    const struct snapshot *snapshot;
    const char *job;
};

/* For a server, whose readers take rates themselves: hardware counters stay counters. */
void prometheus_write_sources(struct buffer *out, const struct prometheus_source *sources,
                              size_t count);
/* As in `a="b",c="d"`, without the braces. */
void prometheus_write_labels(struct buffer *out, char *const *labels);
