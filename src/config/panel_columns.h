/* A store holds series, not columns. This finds the series behind the columns of a panel. */
#pragma once

#include "config/panel.h"

/* Gives metrics to each measure that names a column, and the panel their unit if it has none. */
void panel_columns_to_metrics(struct panel *panel);
