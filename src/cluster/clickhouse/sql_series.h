/* Pieces of SQL about stored series, which the queries share with the making of coarse rollups. */
#pragma once

#include "cluster/clickhouse/sql.h"

/* The values of the column `origin` of sql_rows. */
enum row_origin {
    ROW_OF_RECORDING,
    ROW_OF_SERIES, /* a coarse rollup, in which overlaps count once already */
    ROW_OF_BOARD,  /* a coarse rollup that makes a board's MIG instances count as one */
};

/* A label's value, from the columns host, job and labels. */
const char *sql_label(const struct sql_scope *scope, const char *label);
/* The same with its escapes, and only from `labels`. */
const char *sql_escaped_label(const struct sql_scope *scope, const char *label);
/* Whether the series is a MIG instance's. */
const char *sql_is_instance(const struct sql_scope *scope);
/* `labels` without those that jobvitals appends. */
const char *sql_own_labels(const struct sql_scope *scope);
/* `job` if the series is kept apart for each job, or else ''. */
const char *sql_own_job(const struct sql_scope *scope);
/* A number for the row's recording, which is 0 for the node's. It needs the alias own_labels. */
#define SQL_RECORDING "if(own_labels = labels AND job = '', 0, cityHash64(labels))"

/* The aggregates PREFIXseconds and PREFIXamount of one series in one slot, by the rule of
 * cluster/overlaps.h. They take the columns recording, part_seconds and part_amount of the rows
 * that meet the condition. */
const char *sql_counted_once(const struct sql_scope *scope, const char *prefix,
                             const char *condition, const char *slot_length);
/* The aggregates board_seconds and board_amount of one board in one slot, from the columns
 * is_instance, seconds and amount of its series; see measure_counts_boards. */
#define SQL_BOARD                                                                                  \
    "sumIf(seconds, NOT is_instance) AS own_seconds,\n"                                            \
    "if(own_seconds > 0, own_seconds, max(seconds)) AS board_seconds,\n"                           \
    "if(own_seconds > 0, sumIf(amount, NOT is_instance), if(board_seconds > 0, sum(amount) * "     \
    "(board_seconds / sum(seconds)), sum(amount))) AS board_amount"

/* Whether coarse rollups give the same lines as the minutes do. They have forgotten which recording
 * a series was in, and know boards only whole. */
bool sql_can_be_coarse(const struct measure *measures, size_t count, const struct sql_scope *scope);
/* The stored rows that the measure may take, and some more. Each time comes from the coarsest
 * table that has it right. Columns: metric, host, labels, job, stacked, origin, row_slot,
 * row_amount, row_seconds. */
const char *sql_rows(const struct measure *measure, const struct sql_scope *scope);
/* The same for several measures, with the last three columns as arrays. A series can come more than
 * once. Of the rows of one slot in an array, only the longest counts, since FINAL would double the
 * time. If there are `most_rows` or more, some are missing; SIZE_MAX sets no limit. */
const char *sql_rows_in_arrays(const struct measure *measures, size_t count,
                               const struct sql_scope *scope, size_t most_rows);

/* Makes the coarse rollups of one span, by its place in coarse_spans_s, from the finer rows that
 * meet the condition. The finest span takes a second statement for the rows of boards. */
const char *sql_make_coarse(const struct sql_scope *scope, size_t level, bool is_of_boards,
                            const char *condition);
