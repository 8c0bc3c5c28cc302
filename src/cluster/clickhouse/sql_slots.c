/* From the tables to series, as cluster/folder/ does it from files. Labels are taken apart only
 * after each recording's rows have been gathered into arrays, since that is slow. */
#include <string.h>

#include "cluster/clickhouse/sql_parts.h"
#include "query/store.h"

#define QUOTED_VALUE "\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\""
#define RUN_LABEL "run=\"[0-9a-f]+\""

/* NULL for one that is in `labels`. */
static const char *column_of(const char *label)
{
    return strcmp(label, "host") == 0 ? "host" : strcmp(label, "job_id") == 0 ? "job" : NULL;
}

static void put_label(struct buffer *out, const char *label)
{
    if (column_of(label)) {
        buffer_printf(out, "%s", column_of(label));
        return;
    }
    char *name = alloc_format(",%s=", label);
    buffer_printf(out, "parts[indexOf(names, ");
    sql_quote(out, name);
    buffer_printf(out, ") + 1]");
    free(name);
}

static void put_filter(struct buffer *out, const struct label_filter *filter)
{
    if (!filter->values.count) {
        buffer_printf(out, " AND %d", filter->excludes);
        return;
    }
    buffer_printf(out, " AND %s(", filter->excludes ? "NOT " : "");
    put_label(out, filter->label);
    sql_put_among(out, "", &filter->values);
    buffer_append_byte(out, ')');
}

/* A quick test, which all rows that pass the filter pass too. */
static void put_rough_filter(struct buffer *out, const struct label_filter *filter)
{
    bool needs_label = !filter->excludes && filter->values.count && !column_of(filter->label);
    EACH (value, filter->values)
        needs_label &= **value && !strpbrk(*value, "\"\\");
    if (!needs_label)
        return;
    EACH (value, filter->values) {
        char *pair = alloc_format("%s=\"%s\"", filter->label, *value);
        buffer_printf(out, "%sposition(labels, ",
                      value == filter->values.items ? " AND (" : " OR ");
        sql_quote(out, pair);
        buffer_printf(out, ") > 0");
        free(pair);
    }
    buffer_append_byte(out, ')');
}

static void put_selections(struct buffer *out, const struct measure *measure, const char *separator,
                           void (*put)(struct buffer *, const struct label_filter *))
{
    for (size_t i = 0; i < measure_selection_count(measure); i++) {
        const struct selection *selection = measure_selection(measure, i);
        buffer_printf(out, "%smetric = ", i ? separator : "");
        sql_quote(out, selection->metric);
        if (measure_leaves_out_stacked(measure, i))
            buffer_printf(out, " AND stacked = 0");
        EACH (filter, selection->where)
            put(out, filter);
    }
}

static void put_row_conditions(struct buffer *out, const struct measure *measure,
                               const struct sql_scope *scope)
{
    buffer_printf(out, "\nWHERE (");
    put_selections(out, measure, " OR ", put_rough_filter);
    buffer_append_byte(out, ')');
    sql_put_and(out, scope->hosts);
    sql_put_and(out, scope->job);
}

/* An empty range is moved to 1970, where the index shows that there is nothing to read. */
static void put_range(struct buffer *out, const char *from, const char *to)
{
    buffer_printf(out, "ts >= toDateTime(%s) AND ts < toDateTime(if(%s < %s, %s, 0))", from, from,
                  to, to);
}

static void put_table_times(struct buffer *out, const struct sql_scope *scope)
{
    sql_put_times(out, scope);
    buffer_printf(out, ",\nif(slot_s = 60, least(intDiv(from_s + 59, 60) * 60, to_s), to_s) AS "
                       "minutes_from_s,\ngreatest(to_s - to_s %% 60, minutes_from_s) AS "
                       "minutes_to_s\n");
}

/* Whole minutes come from the rollups, and the rest from the samples. */
static void put_rows(struct buffer *out, const struct measure *measure,
                     const struct sql_scope *scope)
{
    put_table_times(out, scope);
    buffer_printf(out,
                  "SELECT metric, host, labels, job, stacked, toUInt32(ts) AS row_slot, "
                  "total AS row_amount, duration AS row_seconds\nFROM `%s`.rollups FINAL",
                  sql_database(scope));
    put_row_conditions(out, measure, scope);
    buffer_printf(out, " AND ");
    put_range(out, "minutes_from_s", "minutes_to_s");

    buffer_printf(out, "\nUNION ALL\n");
    put_table_times(out, scope);
    buffer_printf(out,
                  "SELECT metric, host, labels, job, stacked, toUInt32(intDiv(toInt64(ts), slot_s) "
                  "* slot_s) AS row_slot, sum(value * duration) AS row_amount, sum(duration) AS "
                  "row_seconds\nFROM `%s`.samples FINAL",
                  sql_database(scope));
    put_row_conditions(out, measure, scope);
    buffer_printf(out, " AND (");
    put_range(out, "from_s", "minutes_from_s");
    buffer_printf(out, " OR ");
    put_range(out, "minutes_to_s", "to_s");
    buffer_printf(out, ")\nGROUP BY metric, host, labels, job, stacked, row_slot");
}

/* Labels are printable, so two control characters can stand in for the escapes meanwhile. A name's
 * position in `names` is that before its value in `parts`, whose first is empty. */
static void put_recordings(struct buffer *out, const struct measure *measure,
                           const struct sql_scope *scope)
{
    buffer_printf(
        out,
        "WITH replaceRegexpOne(concat(',', labels), ',(job_id=" QUOTED_VALUE "(," RUN_LABEL
        ")?|" RUN_LABEL "|)$', '') AS own,\n"
        "arrayMap(p -> replaceAll(replaceAll(p, '\\x01', '\\\\'), '\\x02', '\"'), "
        "splitByChar('\"', "
        "concat('\"', replaceAll(replaceAll(own, '\\\\\\\\', '\\x01'), '\\\\\"', '\\x02')))) AS "
        "parts,\n"
        "arrayMap((p, i) -> if(i %% 2 = 0, p, ''), parts, arrayEnumerate(parts)) AS names,\n"
        "parts[indexOf(names, ',gpu=') + 1] AS gpu\nSELECT ");
    EACH (label, measure->by) {
        put_label(out, *label);
        buffer_printf(out, " AS k%td, ", label - measure->by.items);
    }
    buffer_printf(out, "[");
    put_selections(out, measure, ", ", put_filter);
    buffer_printf(out, "] AS takes,\ncityHash64(host, own, ");
    if (measure_is_by(measure, "job_id"))
        buffer_printf(out, "job");
    else
        buffer_printf(out, "if(substring(metric, 1, 4) = 'job_' OR parts[indexOf(names, ',level=') "
                           "+ 1] NOT IN ('', 'system'), job, '')");
    buffer_printf(out, ") AS identity,\nif(length(own) >= length(labels) AND job = '', 0, "
                       "cityHash64(labels)) AS recording, slots, amounts, lengths\n"
                       "FROM (\nSELECT metric, host, labels, job, stacked, groupArray(row_slot) AS "
                       "slots, groupArray(row_amount) AS amounts, groupArray(row_seconds) AS "
                       "lengths\nFROM (\n");
    put_rows(out, measure, scope);
    buffer_printf(out, "\n) GROUP BY metric, host, labels, job, stacked\n)");
    if (scope->gpus)
        buffer_printf(out, " WHERE gpu = '' OR (%s)", scope->gpus);
}

void sql_put_slots(struct buffer *out, const struct measure *measure, const struct sql_scope *scope)
{
    sql_put_times(out, scope);
    buffer_printf(out, "\nSELECT ");
    sql_put_keys(out, measure);
    buffer_printf(
        out,
        "pick, identity AS series, slot,\n"
        "if(min(recording) = 0, sumIf(part_seconds, recording = 0), if(min(recording) = "
        "max(recording), sum(part_seconds), least(sum(part_seconds), toFloat64(least(slot + "
        "slot_s, to_s) - greatest(toInt64(slot), from_s))))) AS seconds,\n"
        "if(min(recording) = 0, sumIf(part_amount, recording = 0), sum(part_amount) * (seconds "
        "/ sum(part_seconds))) AS amount\nFROM (\nSELECT ");
    sql_put_keys(out, measure);
    buffer_printf(out, "arrayJoin(arrayFilter(i -> takes[i] = 1, arrayEnumerate(takes))) AS pick, "
                       "identity, recording, slots, amounts, lengths\nFROM (\n");
    put_recordings(out, measure, scope);
    buffer_printf(out, "\n)\n) ARRAY JOIN slots AS slot, amounts AS part_amount, lengths AS "
                       "part_seconds\nGROUP BY ");
    sql_put_keys(out, measure);
    buffer_printf(out, "pick, identity, slot");
}
