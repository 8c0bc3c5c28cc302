/* Tells `jobstats &` from `jobstats`, which have the same arguments. In a very short job the second
 * can overtake the first, so who comes first is not enough to go by. */
#pragma once

#include "scheduler/context.h"

bool jobstats_is_surely_in_background(void);
/* Waits while a `jobstats &` that was started before us may yet become the monitor. */
void jobstats_yield_to_earlier_call(const struct job_context *job);
