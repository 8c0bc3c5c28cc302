/* The store's SQL in the shapes that Grafana's panels need. The text belongs to the context's
 * pool. */
#pragma once

#include "cluster/clickhouse/sql.h"
#include "cluster/grafana/grafana.h"

/* Short gaps are joined, since a step can be shorter than the time between samples. */
#define GRAFANA_JOINED_GAP_S 60

/* Which variables narrow a query. A library panel can count only on `host`. */
enum grafana_place {
    GRAFANA_IN_LIBRARY,
    GRAFANA_ON_HOST,
    GRAFANA_ON_JOB,
    GRAFANA_ON_FLEET,
};

struct grafana_context {
    struct grafana_source source;
    enum grafana_place place;
    struct pool *pool;
};

/* With one step over the dashboard's range. */
struct sql_scope grafana_scope(const struct grafana_context *context);
/* With the steps of a chart. */
struct sql_scope grafana_stepped_scope(const struct grafana_context *context);

/* Columns: time, line, and the values in `column`. A NULL follows the last value before a gap. */
const char *grafana_lines_sql(const struct grafana_context *context, const struct measure *measure,
                              const char *column);
/* The same from a query with the columns t, line and value. */
const char *grafana_chart_sql(const struct grafana_context *context, const char *rows,
                              const char *column);

/* An expression for a name that is to become a variable's value. Grafana's :singlequote leaves
 * backslashes as they are, and the data source expands macros after it. So \, ' and $ are spelt as
 * escapes here, which the string literal turns back. */
const char *grafana_name_sql(const struct grafana_context *context, const char *column);
