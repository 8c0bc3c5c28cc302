/* Users' own collectors: a file, a command that runs for each reading, or one that keeps running.
 */
#pragma once

#include "collect/collector.h"

/* It points into the setting, which must outlive it. */
struct collector custom_collector(const struct collector_setting *setting);
