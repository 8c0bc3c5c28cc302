/* Tools for the files that define a view's columns. docs/metrics.md lists the columns. */
#pragma once

#include "metric/columns.h"
#include "query/view.h"

#define VIEW_AGGREGATES 3

/* The result lasts until the next column is added. */
struct formula *view_add_column(struct view *view, const char *prefix, const char *suffix,
                                const char *unit, enum formula_kind kind);
/* Without labels, the sum over all devices that are not stacked. */
void view_add_terms(struct formula *formula, const struct snapshot *snapshot, enum metric_id metric,
                    const char *const *labels, double weight);
/* Takes back the latest column if the recording has no series for it. */
void view_drop_if_empty(struct view *view);
/* The value of a gauge, or the rate of a counter. */
enum formula_kind view_kind_of(enum metric_id metric);
/* It stays even if the recording has no series for it. */
struct formula *view_add_one(struct view *view, const struct snapshot *snapshot,
                             const struct plain_column *plain, const char *const *labels);
/* Adds those of a list that the recording has. */
void view_add_plain(struct view *view, const struct snapshot *snapshot,
                    const struct plain_column *columns, const char *const *labels);
/* `level` is the level's part of the metadata. */
void view_set_memory_limit(struct column *column, const json_t *level);
/* Adds PREFIXavg, min and max, and returns the place of the first. */
size_t view_add_aggregates(struct view *view, const char *prefix, const char *unit);
/* Adds the next device under those aggregates. */
struct formula *view_add_device(struct view *view, size_t aggregates, const char *prefix,
                                enum formula_kind kind, const char *noun, const char *number);

/* These add only what the recording has. */
void view_define_counters(struct view *view, const struct snapshot *snapshot);
void view_define_node_details(struct view *view, const struct snapshot *snapshot);
void view_define_custom(struct view *view, const struct snapshot *snapshot);
void view_define_named(struct view *view, const struct snapshot *snapshot);
/* All the columns of an imported recording. */
void view_define_imported(struct view *view, const struct snapshot *snapshot);
/* A group of columns for each of these, as far as the level's GPUs have them. */
void view_add_gpu_groups(struct view *view, const struct snapshot *snapshot,
                         const struct plain_column *columns);
/* JUmPER's tables have their groups whatever the GPUs report. */
void view_add_gpu_groups_even_if_empty(struct view *view, const struct snapshot *snapshot,
                                       const struct plain_column *columns);
