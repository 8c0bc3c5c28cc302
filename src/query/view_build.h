/* Tools for the files that define a view's columns. docs/metrics.md lists the columns. */
#pragma once

#include "metric/columns.h"
#include "query/view.h"

/* A sum of gauges, or of counters' rates. The result lasts until the next column is added. */
struct formula *view_add_column(struct view *view, const char *prefix, const char *suffix,
                                const char *unit, bool is_rate);
/* The weights are as struct term has them. */
void view_add_term(struct formula *formula, size_t source, double weight, double divisor_weight);
/* Adds PREFIXavg, min and max, and returns the place of the first. */
size_t view_add_aggregates(struct view *view, const char *prefix, const char *unit);
/* Adds the next device under those aggregates. */
struct formula *view_add_device(struct view *view, size_t aggregates, const char *prefix,
                                bool is_rate, const char *noun, const char *number);
/* `level` is the level's part of the metadata. */
void view_set_memory_limit(struct column *column, const json_t *level);

void view_define_custom(struct view *view, const struct snapshot *snapshot);
void view_define_named(struct view *view, const struct snapshot *snapshot);
