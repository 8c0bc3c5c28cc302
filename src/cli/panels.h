/* The panels that --metrics names. */
#pragma once

#include "config/plots.h"
#include "query/trace.h"

/* `metrics` lists subsets, panels and the trace's columns; NULL means the default ones. Replaces
 * what `out` held. False for an unknown name, with the others selected. */
bool panels_choose(struct plots *plots, const char *metrics, const struct trace *trace,
                   plot_selection *out, struct error *why);
/* Warns if a user's panel names a column that none of the traces has. Unless the panel `is_wanted`,
 * only of what looks like a typo: it may be meant for other recordings. */
void panels_warn_of_columns(const struct plot_spec *spec, const struct trace *const *traces,
                            size_t count, bool is_wanted);
