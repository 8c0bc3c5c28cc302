/* A counting unit as sysfs describes it, in /sys/bus/event_source/devices/NAME. */
#pragma once

#include "collect/counters/perf.h"

/* `event` is the name of one of its events, or terms such as "event=0x0a,umask=3". False if the
 * unit has no such event or term, or if a value does not fit. */
bool pmu_encode(const char *folder, const char *event, struct perf_code *out);
