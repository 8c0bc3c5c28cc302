/* Where configuration is looked for. Never the working directory, unless that is asked for. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

/* The files called `name` that exist, each to be merged over the one before. `chosen` is the
 * folder from --config, or NULL. The caller frees the list, also on failure. */
bool config_find_files(const char *name, const char *chosen, string_list *out, struct error *why);
