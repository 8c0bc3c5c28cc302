/* What a job used between each mark and the next. */
#pragma once

#include "query/view.h"

/* Zero is the state before the first sample. */
struct phases {
    ARRAY(struct phase) of; /* the first is what came before any mark */
    size_t next_mark;
    double memory_bytes, peak_bytes; /* at the sample before */
    double unraised_bytes; /* the last phase's peak, but for a rise that only that sample told of */
};

/* `signals` is a view of view_define_signals, at this sample. */
void phases_add(struct phases *phases, const struct view *signals, const struct snapshot *snapshot);
/* A new array; empty if there was no mark. Each phase gets the level's `lower_bounds`. */
json_t *phases_describe(const struct phases *phases, const json_t *lower_bounds,
                        bool last_rise_has_no_time);
void phases_free(struct phases *phases);
