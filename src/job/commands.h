/* What the processes of each name used. */
#pragma once

#include "base/alloc.h"

/* A figure that is unknown is NaN. It does not own the name. */
struct command_usage {
    const char *name;
    double cpu_seconds, memory_peak_bytes;
};

/* A name can be there once for each of the two figures. */
typedef ARRAY(struct command_usage) command_usage_list;

/* Makes one entry of each name. A figure is added up, or else the most is taken. */
void commands_join(command_usage_list *commands, bool adds_cpu, bool adds_memory);
/* Up to ten, by CPU time or else by memory. The caller frees `items`. */
command_usage_list commands_top(command_usage_list commands, bool by_cpu);
