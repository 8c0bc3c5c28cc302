/* One level of a recording as JUmPER's columns, and a few more, one row for each sample. */
#pragma once

#include "config/library.h"
#include "query/column.h"
#include "query/matching.h"
#include "query/steps.h"

/* A group of devices starts with so many columns: avg, min and max. */
#define VIEW_AGGREGATES 3

struct term {
    size_t source;         /* a series, which gives its value or its rate */
    double weight;         /* among the terms; NaN if it is only a divisor */
    double divisor_weight; /* 0 if it is none */
    struct board_place place;
};

/* across(terms) / sum(divisors), over the terms that have a value. So a device that is new, gone or
 * reset is left out of that one interval. */
struct formula {
    struct column column;
    ARRAY(struct term) terms;
    size_t devices; /* for the first of a group's aggregates, which have no terms, its size */
    enum across across;
    bool needs_all_terms; /* or else it has no value */
    bool is_quotient;
    bool keeps_value; /* while its divisor is 0 */
    double ceiling;   /* counters are read a moment apart, so a share can come out above it */
    double value;     /* in the latest row; NaN when absent */
};

struct view {
    const char *level;
    const struct library *library; /* may be NULL */
    ARRAY(struct formula) columns;
    struct steps steps;
    unsigned revision;
    double time_s, epoch_s; /* of the latest row */
};

/* The columns follow the snapshot's series. Those of a reader are all there from the start. */
void view_init(struct view *view, const struct snapshot *snapshot, const char *level);
/* Adds a column for each line that the library's panels make of metrics, now and as series come.
 * The library must outlive the view. */
void view_add_panels(struct view *view, const struct snapshot *snapshot,
                     const struct library *library);
void view_advance(struct view *view, const struct snapshot *snapshot);
/* NULL if there is no such column. */
struct formula *view_find(const struct view *view, const char *name);
void view_free(struct view *view);

/* All that `export` shows, which view_init takes. */
void view_define_columns(struct view *view, const struct snapshot *snapshot);
