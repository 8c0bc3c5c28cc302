/* What the files that write queries share. */
#pragma once

#include "cluster/clickhouse/sql.h"

/* Appends a WITH clause that defines from_s and to_s, step_s (0 for one step) and slot_s. An old
 * server does not hand them down, so each subquery needs its own. */
void sql_put_times(struct buffer *out, const struct sql_scope *scope);
/* Appends " AND (condition)", unless it is NULL. */
void sql_put_and(struct buffer *out, const char *condition);
/* The same for the recordings of the scope's job, if it has one. */
void sql_put_and_job(struct buffer *out, const struct sql_scope *scope);
const char *sql_database(const struct sql_scope *scope);

/* A row for each series and slot of time, with overlapping recordings counted once. Columns: the
 * keys, pick (its selection among the terms and divisors, from 1), series, slot, amount, seconds.
 */
void sql_put_slots(struct buffer *out, const struct measure *measure,
                   const struct sql_scope *scope);
/* Appends "k0, k1, ", as far as the measure has keys. */
void sql_put_keys(struct buffer *out, const struct measure *measure);
