/* A library panel's figures for a scope, as the API gives them. */
#pragma once

#include "query/store.h"
#include "render/chart_json.h"

struct line_options {
    size_t most_lines; /* those that reach highest are kept */
    bool fills_steps;  /* a value also stands for the empty steps that it was measured over */
};

/* Adds `lines`, `score` or `flame` to `out`, by the panel's type. Only lines take a scope with
 * steps. Sets `is_empty` on success. */
bool panel_data_add(json_t *out, struct store *store, const struct panel *panel,
                    const struct scope *scope, struct line_options options, bool *is_empty,
                    struct error *why);
