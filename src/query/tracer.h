/* Feeds a view's rows into a trace, and follows the columns that come while a recording grows. */
#pragma once

#include "query/trace.h"
#include "query/view.h"

struct tracer {
    struct view view;
    struct trace trace;
    ARRAY(size_t) places; /* in the trace, by the view's columns */
    ARRAY(double) values; /* of the latest sample, by the trace's */
};

/* Traces all that the library's panels may draw. The library must outlive the tracer. The tracer is
 * zero, or else in use: its trace then goes on with this recording. */
void tracer_start(struct tracer *tracer, const struct snapshot *snapshot, const char *level,
                  const struct library *library);
/* Fills in `values`, and leaves it to the caller to add a row. */
void tracer_advance(struct tracer *tracer, const struct snapshot *snapshot);
void tracer_add(struct tracer *tracer, const struct snapshot *snapshot);
void tracer_free(struct tracer *tracer);
