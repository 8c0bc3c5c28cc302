/* The statements that make coarse rollups: the finest from the minutes, and each other span from
 * the one before it. They only ever replace a row by one of more points, so any number of writers
 * may run them at once. */
#include "cluster/clickhouse/sql_series.h"
#include "cluster/clickhouse/tables.h"

/* A row for each series and minute, with overlapping recordings counted once. */
static const char *minutes(const struct sql_scope *scope, const char *condition)
{
    return SQL(
        scope,
        "SELECT metric, host, own_labels, own_job, ts, sum(points) AS all_points,\n"
        "min(stacked) AS least_stacked, max(stacked) AS most_stacked,\n%s,\n%s\nFROM (\n"
        "SELECT metric, host, %s AS own_labels,\n%s AS own_job,\n" SQL_RECORDING
        " AS recording,\nstacked, ts, total AS part_amount, duration AS part_seconds, points\n"
        "FROM rollups FINAL WHERE %s\n) GROUP BY metric, host, own_labels, own_job, ts",
        sql_counted_once(scope, "", "1", "60"),
        sql_counted_once(scope, "plain_", "stacked = 0", "60"), sql_own_labels(scope),
        sql_own_job(scope), condition);
}

/* The next three give what follows the span in a SELECT. */

/* Recordings can differ on whether a device is stacked. The row that is not stacked is what counts
 * among the recordings that say so, and the stacked row is what the others add to that. */
static const char *of_series(const struct sql_scope *scope, const char *condition)
{
    return SQL(
        scope,
        "metric, host, own_labels, own_job, is_stacked, 0 AS is_board, "
        "intDiv(toUInt32(ts), %d) * %d AS start_s,\n"
        "sum(if(is_stacked, amount - plain_amount, plain_amount)), "
        "sum(if(is_stacked, seconds - plain_seconds, plain_seconds)), sum(all_points)\n"
        "FROM (\n%s\n) ARRAY JOIN arrayDistinct([least_stacked, most_stacked]) AS is_stacked\n"
        "GROUP BY metric, host, own_labels, own_job, is_stacked, start_s",
        coarse_spans_s[0], coarse_spans_s[0], minutes(scope, condition));
}

/* For a board with MIG instances: what it counts for, less the sum of its series. */
static const char *of_boards(const struct sql_scope *scope, const char *condition)
{
    const char *series =
        SQL(scope,
            "SELECT metric, host, own_labels AS labels, ts, seconds, amount, "
            "all_points FROM (\n%s\n)",
            minutes(scope, SQL(scope, "metric LIKE 'gpu\\\\_%%' AND %s", condition)));
    return SQL(scope,
               "metric, host, concat('gpu=\"', gpu, '\",uuid=\"board\"'), '', 0, 1, "
               "intDiv(toUInt32(ts), %d) * %d AS start_s,\nsum(board_amount - series_amount), "
               "sum(board_seconds - series_seconds), sum(board_points)\nFROM (\n"
               "WITH %s AS is_instance\nSELECT metric, host, %s AS gpu, ts,\n" SQL_BOARD ",\n"
               "sum(amount) AS series_amount, sum(seconds) AS series_seconds, "
               "sum(all_points) AS board_points\nFROM (\n%s\n"
               ") GROUP BY metric, host, gpu, ts HAVING max(is_instance)\n"
               ") GROUP BY metric, host, gpu, start_s",
               coarse_spans_s[0], coarse_spans_s[0], sql_is_instance(scope),
               sql_escaped_label(scope, "gpu"), series);
}

static const char *of_finer(const struct sql_scope *scope, size_t level, const char *condition)
{
    return SQL(scope,
               "metric, host, labels, job, stacked, of_board, intDiv(toUInt32(ts), %d) * %d "
               "AS start_s, sum(total), sum(duration), sum(points)\n"
               "FROM coarse_rollups FINAL WHERE span = %d AND %s\n"
               "GROUP BY metric, host, labels, job, stacked, of_board, start_s",
               coarse_spans_s[level], coarse_spans_s[level], coarse_spans_s[level - 1], condition);
}

const char *sql_make_coarse(const struct sql_scope *scope, size_t level, bool is_of_boards,
                            const char *condition)
{
    const char *rows = level          ? of_finer(scope, level, condition)
                       : is_of_boards ? of_boards(scope, condition)
                                      : of_series(scope, condition);
    return SQL(
        scope,
        "INSERT INTO coarse_rollups (span, metric, host, labels, job, stacked, of_board, ts, "
        "total, duration, points)\nSELECT %d, %s",
        coarse_spans_s[level], rows);
}
