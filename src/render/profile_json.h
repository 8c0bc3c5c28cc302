/* A profile's totals and hottest functions as JSON. docs/profiling.md lists the keys. */
#pragma once

#include "query/flame.h"

/* A new object for the chosen kind, with each kind that has samples under "kinds". Null if nothing
 * was profiled. */
json_t *profile_json(const struct flame *flame, enum flame_kind chosen);
