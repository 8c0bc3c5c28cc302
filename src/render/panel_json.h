/* A level's panels and their data, as web/src/model.ts describes them. */
#pragma once

#include "base/json.h"
#include "render/panel.h"

/* A new object, with each panel of `plots` that has data. */
json_t *panel_json_of_level(const char *name, const struct trace *trace, const struct plots *plots);
