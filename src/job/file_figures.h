/* Calculates the measured figures of one level of one recording. */
#pragma once

#include "job/usage.h"

/* `figures` comes from figures_unknown, and names the level. */
void file_figures_read(struct figures *figures, const struct snapshot *snapshot,
                       const struct totals *totals, struct pool *pool);
/* The level that rules read, among those of a file or a part whose own level is `own`. */
enum level_id file_figures_judged_level(const struct figures *levels, enum level_id own);
/* Whether the last rise of the peak may have happened at any earlier time. */
bool file_figures_end_with_untimed_peak(const struct figures *figures,
                                        const struct outcome *outcome);
