/* How much each counter grew since the sample before. Every rate and total starts here. */
#pragma once

#include "recording/snapshot.h"

/* Rates are per second, and all is in the series' unit. NaN is unknown. */
struct step {
    double growth, span_s;
    double rate; /* over the latest span that had a length */
    bool has_baseline;
    int64_t baseline, before_zero;
    double baseline_s;
};

/* Zero is the state before the first sample. */
struct steps {
    ARRAY(struct step) of; /* by series id */
    double elapsed_s;      /* 0 at the first sample */
    bool after_gap;        /* samples are missing just before this one */
    uint64_t samples, index;
    int64_t time_us;
    double interval_s; /* from the metadata of this revision */
    unsigned meta_revision;
};

void steps_advance(struct steps *steps, const struct snapshot *snapshot);
/* Whether so long a time between two samples is a gap and not just a late tick. */
bool steps_is_gap(double elapsed_s, double interval_s);
void steps_free(struct steps *steps);
