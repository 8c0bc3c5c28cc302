/* Two runs side by side. */
#pragma once

#include "insight/summary.h"

struct gate {
    enum figure_id figure;
    double percent;
};

typedef ARRAY(struct gate) gate_list;

enum gate_result {
    GATE_NONE,
    GATE_PASSED,
    GATE_REGRESSED,
    GATE_UNDECIDED,
};

/* A figure, the wall time of the phases of one name, or a function's own time. */
struct change {
    const char *label;
    enum figure_id figure; /* FIGURES for a time that is none of the job's figures */
    double old, new;
    double percent;       /* infinite from 0 to more */
    double limit_percent; /* NaN without a gate */
    enum gate_result gate;
};

typedef ARRAY(struct change) change_list;

/* It points into the summaries. */
struct comparison {
    const struct summary *old, *new;
    change_list figures, phases;
    enum flame_kind kind;     /* FLAME_KINDS unless both have samples of one kind */
    change_list grew, shrank; /* the functions whose own time changed most */
    struct pool pool;
};

/* The figure with this key. FIGURES, with those that there are, if it cannot be a gate. */
enum figure_id comparison_find_cost(const char *key, struct error *why);
void comparison_make(struct comparison *out, const struct summary *old, const struct summary *new,
                     gate_list gates);
void comparison_free(struct comparison *comparison);
