/* Loading a command's panels, and choosing those that --metrics names. */
#pragma once

#include "config/library.h"
#include "query/trace.h"

/* Exits on a mistake in the file of this kind, and warns of one in the other. */
struct library panels_load(enum library_kind kind, const char *config);
/* `metrics` lists subsets, panels and the trace's columns; NULL means the default ones. Replaces
 * what `out` held. False for an unknown name, with the others selected. */
bool panels_choose(struct library *plots, const char *metrics, const struct trace *trace,
                   panel_selection *out, struct error *why);
/* Warns if a user's panel names a column that none of the traces has. Unless the panel `is_wanted`,
 * only of what looks like a typo: it may be meant for other recordings. */
void panels_warn_of_columns(const struct panel *panel, const struct trace *const *traces,
                            size_t count, bool is_wanted);
