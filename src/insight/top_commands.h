/* The commands that used most of a level's CPU time and memory. */
#pragma once

#include "query/totals.h"

#define TOP_COMMANDS 10

/* Adds the two lists to a level's summary, which must already hold "cpu_seconds". */
void top_commands_add(json_t *summary, const struct snapshot *snapshot, const struct totals *totals,
                      const char *level);
