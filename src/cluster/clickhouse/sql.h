/* The queries that read the tables, for our own store and for Grafana. They run on ClickHouse 18.16
 * and on today's. Text that a function returns belongs to the scope's pool. */
#pragma once

#include "base/buffer.h"
#include "base/pool.h"
#include "cluster/clickhouse/client.h"
#include "config/measure.h"
#include "query/flame.h"
#include "recording/wire.h"

/* The strings are SQL, so they can hold Grafana's macros and variables. No time may depend on an
 * `if`, which 18.16 does not take for a constant, so that it would read all days. */
struct sql_scope {
    struct pool *pool;
    const char *database;
    /* Constant whole numbers of seconds, as in "toUInt32($__fromTime)". `to` is not included. */
    const char *from, *to;
    const char *step; /* NULL for one step; see SQL_GRAFANA_STEP */
    /* With a step: read the whole steps that the range touches, which is far cheaper. */
    bool widens;
    /* Of the range and the step. The samples are then left out, which saves a third of the
     * planning. */
    bool has_whole_minutes;
    /* From sql_find_cuts. With NULL, the query works them out itself. */
    const int64_t *cuts;
    /* Conditions on the columns `host` and `gpu`, as in "host IN (${host:singlequote})". NULL lets
     * all pass. Series without the label gpu pass anyway. */
    const char *hosts, *gpus;
    const char *job; /* a job's id as a string of SQL; NULL for the node's series and all jobs' */
};

/* Formats text into the pool of a scope, or of anything else that has one. */
#define SQL(scope, ...) pool_format((scope)->pool, __VA_ARGS__)

/* Only steps of whole minutes can be read from the rollups. The first suits one host or job. */
#define SQL_GRAFANA_STEP                                                                           \
    "($__interval_s <= 15) * $__interval_s + ($__interval_s > 15) * " SQL_GRAFANA_MINUTES
#define SQL_GRAFANA_MINUTES "intDiv($__interval_s + 59, 60) * 60"

/* Runs a query, and frees it. The reply is in RowBinary. */
enum clickhouse_status sql_fetch(struct clickhouse *client, char *sql, struct buffer *reply,
                                 struct error *why);
/* False if the reply ended within a row. */
bool sql_check_reply(const struct clickhouse *client, const struct wire_input *in,
                     struct error *why);

/* Appends a string literal. It holds nothing that Grafana would take for a variable or a macro. */
void sql_quote(struct buffer *out, const char *text);
/* Appends "COLUMN IN (values)". There must be some. */
void sql_put_among(struct buffer *out, const char *column, const string_list *values);
/* The same two as text. */
const char *sql_literal(const struct sql_scope *scope, const char *text);
const char *sql_among(const struct sql_scope *scope, const char *column, const string_list *values);
/* Appends an item to a list, after the separator unless it is the first. */
void sql_add_item(struct buffer *list, const char *separator, const char *item);
/* Hands the buffer's text over to the pool. */
const char *sql_keep(const struct sql_scope *scope, struct buffer text);

/* A WITH clause that defines from_s and to_s, step_s (0 for one step) and slot_s. An old server
 * does not hand them down, so each subquery needs its own. */
const char *sql_times(const struct sql_scope *scope);
/* " AND (condition)" for the scope's hosts, and for its job's recordings; "" if it has none. */
const char *sql_and_hosts(const struct sql_scope *scope);
const char *sql_and_job(const struct sql_scope *scope);

/* Columns: t (where the step starts, in seconds), k0, k1, ... (the values of the measure's `by`),
 * value, covered. The rows are in no order, so that it can serve as a subquery. */
const char *sql_measure(const struct measure *measure, const struct sql_scope *scope);

/* A row for each stack and kind. Columns: kind, node_wide, seconds, finest_s (the shortest period),
 * and the arrays names, paths, objects, line_numbers and parts (the roles), outermost first. */
const char *sql_stacks(const struct sql_scope *scope);
/* For Grafana's flame graph: level, value, self and label, depth first. Values are in seconds. */
const char *sql_flame_graph(const struct sql_scope *scope, enum flame_kind kind);
/* The rows of `job_totals` for the jobs that ran in the range, the most wasteful first. It has all
 * columns but `json`. */
const char *sql_jobs(const struct sql_scope *scope, size_t limit);
/* One row for each host. Columns: host, cpu_utilization, memory_utilization, gpu_utilization,
 * gpu_sm_activity (all from 0 to 1), gpu_hours, idle_gpu_hours, last_seen. No step is used. */
const char *sql_fleet_hosts(const struct sql_scope *scope);
/* Each board's utilisation from 0 to 1, a board in MIG mode included. Columns: t, host, gpu, value,
 * covered. Idle GPU-hours are sum((1 - value) * covered) / 3600. */
const char *sql_fleet_gpus(const struct sql_scope *scope);
