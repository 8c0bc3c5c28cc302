/* The panels that --metrics names. */
#pragma once

#include "config/plots.h"
#include "query/trace.h"

/* `metrics` lists subsets, panels and the trace's columns; NULL means the default ones. Replaces
 * what `out` held. False for an unknown name, with the others selected. */
bool panels_choose(struct plots *plots, const char *metrics, const struct trace *trace,
                   plot_selection *out, struct error *why);
