/* A library panel's figures for a scope, as the API gives them. */
#pragma once

#include "config/library.h"
#include "query/store.h"

struct panel_wishes {
    size_t most_lines; /* those that reach highest are kept */
    bool fills_steps;  /* a value also stands for the empty steps that it was measured over */
};

/* A new object: what the library says of the panel. */
json_t *panel_data_describe(const struct library_panel *panel);
/* Adds `lines`, `score` or `flame` to `out`, by the panel's type. Only lines take a scope with
 * steps. Sets `is_empty` on success. */
bool panel_data_add(json_t *out, struct store *store, const struct library_panel *panel,
                    const struct scope *scope, struct panel_wishes wishes, bool *is_empty,
                    struct error *why);
