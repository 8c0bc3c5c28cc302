/* Panels and charts, as web/src/model.ts describes them. Each function returns a new object. */
#pragma once

#include "base/json.h"
#include "render/chart.h"

json_t *panel_json(const struct panel *panel);
/* The panel's members and the chart's, with every value exact. */
json_t *chart_json(const struct chart *chart);
/* A recording's rows, and a chart for each of `panels` that has data; NULL means the whole library.
 * Those in `shown` are marked as the default. To keep pages small, values are rounded to more than
 * a screen shows, and a line that repeats another refers to it. */
json_t *chart_json_of_level(const char *name, const struct trace *trace,
                            const struct library *library, const panel_selection *panels,
                            const panel_selection *shown);
