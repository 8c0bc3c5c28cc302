/* What a panel draws: some series of a store or a recording, and how they make lines. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "base/alloc.h"

#define MEASURE_DEFAULT_WIDTH 2.0
/* How the uuid of a MIG instance starts. It has its board's label `gpu`. */
#define MEASURE_INSTANCE_PREFIX "MIG-"

/* A label that a series lacks has the value "". */
struct label_filter {
    char *label;
    string_list values;
    bool excludes;
};

struct selection {
    char *metric; /* as stored: NAME, or NAME:rate for a counter */
    ARRAY(struct label_filter) where;
    double weight;
};

typedef ARRAY(struct selection) selection_list;

enum across {
    ACROSS_SUM,  /* leaves out stacked series; see measure_leaves_out_stacked */
    ACROSS_MEAN, /* weighted by the time that each series covers; see measure_counts_boards */
    ACROSS_LEAST,
    ACROSS_MOST,
};

/* In each step of time, a series counts with its time-weighted mean, times its selection's weight.
 * The series with the same values of the labels in `by` make one line:
 *     across(terms) / sum(divisors) * scale + offset
 * It has no value where no term has one, or where the divisors are missing or add up to 0. */
struct measure {
    char *label; /* of the line, or what its `by` values follow; may be "" */
    char *color; /* "#rrggbb", or NULL for any */
    double width;
    char *column; /* if not NULL, a recording's line is this column times `scale` */
    selection_list terms;
    selection_list divisors; /* may be empty */
    string_list by;          /* "host" and "job_id" count as labels too */
    enum across across;
    bool keeps_stacked;
    double scale, offset;
};

/* The measure's terms, then its divisors. */
const struct selection *measure_selection(const struct measure *measure, size_t position);
size_t measure_selection_count(const struct measure *measure);
/* Sums do, unless the measure keeps them, or its `by` has more than host and job_id. */
bool measure_leaves_out_stacked(const struct measure *measure, size_t position);
/* A mean over GPUs does, unless it tells them apart by uuid. In each slot of time, a board's own
 * series then stands for it. Without one, its MIG instances together weigh as much as one board. */
bool measure_counts_boards(const struct measure *measure);
/* What a line's name calls a number that is this label's value; "" if it needs no word. */
const char *measure_word_for_number(const char *label);
/* A new string, such as "Read node7 GPU 0". `keys` are the values of `by`; those of the labels in
 * `implied`, which ends with NULL, are left out. `otherwise` stands in for an empty name. */
char *measure_name_line(const struct measure *measure, const string_list *keys,
                        const char *const *implied, const char *otherwise);
void measure_free(struct measure *measure);

/* Adds a series to across(terms), which starts as NaN. The caller divides a mean at the end. */
static inline double across_add(enum across across, double so_far, double value)
{
    if (across == ACROSS_LEAST)
        return so_far < value ? so_far : value;
    if (across == ACROSS_MOST)
        return so_far > value ? so_far : value;
    return isnan(so_far) ? value : so_far + value;
}
