#include "cluster/clickhouse/sql_series.h"

#include <ctype.h>
#include <string.h>

/* Regular expressions. */
#define VALUE "(?:[^\"\\\\]|\\\\.)*"
#define RUN_LABEL "run=\"[0-9a-f]+\""
#define RECORDING_LABELS "(^|,)(job_id=\"" VALUE "\"(," RUN_LABEL ")?|" RUN_LABEL ")$"

const char *sql_escaped_label(const struct sql_scope *scope, const char *label)
{
    /* Earlier values are passed over whole, since one of them may hold the name. */
    struct buffer pattern = {0};
    buffer_printf(&pattern, "^(?:[^\"]*\"" VALUE "\",)*?");
    for (const unsigned char *byte = (const unsigned char *)label; *byte; byte++)
        buffer_printf(&pattern, "%s%c", ispunct(*byte) && *byte != '_' ? "\\" : "", *byte);
    buffer_printf(&pattern, "=\"(" VALUE ")\"");
    /* `run` only keeps recordings apart, and is no label of the series. */
    return SQL(scope, "extract(%s, %s)",
               strcmp(label, "run") == 0 ? "substring(labels, 1, 0)" : "labels",
               sql_literal(scope, sql_keep(scope, pattern)));
}

const char *sql_label(const struct sql_scope *scope, const char *label)
{
    if (strcmp(label, "host") == 0 || strcmp(label, "job_id") == 0)
        return strcmp(label, "host") == 0 ? "host" : "job";
    return SQL(scope, "replaceRegexpAll(%s, '\\\\\\\\(.)', '\\\\1')",
               sql_escaped_label(scope, label));
}

const char *sql_is_instance(const struct sql_scope *scope)
{
    return SQL(scope, "position(%s, '" MEASURE_INSTANCE_PREFIX "') = 1",
               sql_escaped_label(scope, "uuid"));
}

const char *sql_own_labels(const struct sql_scope *scope)
{
    return SQL(scope, "replaceRegexpOne(labels, %s, '')", sql_literal(scope, RECORDING_LABELS));
}

const char *sql_own_job(const struct sql_scope *scope)
{
    return SQL(scope, "if(substring(metric, 1, 4) = 'job_' OR %s NOT IN ('', 'system'), job, '')",
               sql_escaped_label(scope, "level"));
}

const char *sql_counted_once(const struct sql_scope *scope, const char *prefix,
                             const char *condition, const char *slot_length)
{
    const char *p = prefix, *c = condition;
    return SQL(scope,
               "%s,\n%s,\nif(%slowest = 0, sumIf(part_seconds, %s AND recording = 0), "
               "if(%slowest = maxIf(recording, %s), %sall_s, least(%sall_s, toFloat64(%s)))) AS "
               "%sseconds,\nif(%slowest = 0, sumIf(part_amount, %s AND recording = 0), "
               "sumIf(part_amount, %s) * (%sseconds / %sall_s)) AS %samount",
               SQL(scope, "minIf(recording, %s) AS %slowest", c, p),
               SQL(scope, "sumIf(part_seconds, %s) AS %sall_s", c, p), p, c, p, c, p, p,
               slot_length, p, p, c, c, p, p, p);
}
