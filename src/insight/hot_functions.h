/* Which functions a profile's time went to. docs/profiling.md lists the keys. */
#pragma once

#include "query/flame.h"

#define HOT_FUNCTIONS_SHOWN 20

/* Python's CPU time if that is most of what was sampled, else what there is. */
enum flame_kind hot_functions_choose_kind(const struct flame *flame);
/* A new object: the kind's totals, and `most` functions, by their own time. */
json_t *hot_functions_describe_kind(const struct flame *flame, enum flame_kind kind, size_t most);
/* A new object: the same for the chosen kind, with each that has samples under "kinds". Null for a
 * recording without a profile. */
json_t *hot_functions_describe(const struct flame *flame, enum flame_kind chosen);
/* A new object with the functions whose own time changed most; null unless both have samples of one
 * kind. */
json_t *hot_functions_compare(const struct flame *old, const struct flame *new);
