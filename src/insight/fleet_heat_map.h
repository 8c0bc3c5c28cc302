/* The `heat_map` of insight/fleet.h. */
#pragma once

#include "query/store.h"

#define FLEET_HEAT_MAP_ROWS 1024

/* A new object, or NULL on failure. `boards` is the number that have data in the scope. */
json_t *fleet_heat_map(struct store *store, const struct scope *scope, size_t boards,
                       bool has_instances, struct error *why);
