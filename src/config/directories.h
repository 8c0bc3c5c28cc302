/* Where configuration is looked for. Never the working directory, unless that is asked for. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

typedef ARRAY(char *) path_list;

/* The files called `name` that exist, each to be merged over the one before. `chosen` is the
 * folder from --config, or NULL. The caller frees the list, also on failure. */
bool config_find_files(const char *name, const char *chosen, path_list *out, struct error *why);
void path_list_free(path_list *paths);
