/* One trace of several nodes, with a column for each node's part in one figure. */
#pragma once

#include "query/trace.h"

struct overlay_node {
    const char *name;
    const struct trace *trace;
    double offset_s; /* when its time 0 was */
};

/* For each of `names`, which ends with NULL, the columns are NAME_0, NAME_1 and so on. */
void overlay_build(struct trace *out, const struct overlay_node *nodes, size_t count,
                   const char *const *names, size_t max_rows);
