/* Which events give the cache figures on which CPU. A raw event code means something else on
 * every model, so an unknown one gets none. docs/counters.md has the formulas. */
#pragma once

#include "collect/counters/counter_set.h"

enum cpu_design {
    CPU_UNKNOWN,
    CPU_INTEL, /* Haswell to Granite Rapids, without efficiency cores */
    CPU_ZEN_1,
    CPU_ZEN_2,
    CPU_ZEN_3,
    CPU_ZEN_4,
    CPU_ZEN_5,
    CPU_NEOVERSE,
};

#define CPU_MAX_GROUPS 5

struct cpu_event_set {
    const char *name;
    const struct counter_group
        *groups[CPU_MAX_GROUPS + 1]; /* cycles and instructions first; NULL ends it */
};

enum cpu_design cpu_design_read(const char *root);
const struct cpu_event_set *cpu_event_set_of(enum cpu_design design);
