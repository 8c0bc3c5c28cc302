/* Which times a query of series reads from which table.
 *
 * The range is cut into nested parts: its whole minutes, within those its whole spans of the finest
 * coarse rollups, and so on. Each table gives the two ends of its part that the next one leaves.
 * In the order of time, these pieces are of the parts 0, 1, ..., the innermost, ..., 1, 0. */
#pragma once

#include "cluster/clickhouse/sql.h"
#include "cluster/clickhouse/tables.h"

/* Part 0 is the range itself, and is read from the samples. */
#define MINUTES_PART 1
#define FIRST_COARSE_PART 2
#define SQL_PARTS (FIRST_COARSE_PART + COARSE_SPANS)

/* Columns: ts, host. Those that are not over by the range's start; each can come several times. */
const char *sql_stale_hours(const struct sql_scope *scope);
/* Gives where each of the SQL_PARTS starts and ends, in the order of time. No coarse rollup is read
 * from `stale_s` on. */
void sql_find_cuts(int64_t *cuts, int64_t from_s, int64_t to_s, int64_t step_s, int64_t stale_s);

/* How one query is cut. */
struct cuts {
    const struct sql_scope *scope;
    int parts;
    const char *with; /* defines from_N and to_N for part N, unless the scope has the numbers */
};

struct cuts cuts_of(const struct sql_scope *scope, bool is_coarse);
/* Of the rows of a part other than 0. */
int cuts_span_s(int part);
/* The condition on `ts` for what is read of a part; "" if that is known to be nothing. */
const char *cuts_condition(const struct cuts *cuts, int part);
