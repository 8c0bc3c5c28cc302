/* From the tables to series, as cluster/folder/ does it from files. Labels are taken apart only
 * after each recording's rows have been gathered into arrays, since that is slow. */
#include <ctype.h>
#include <string.h>

#include "cluster/clickhouse/sql.h"
#include "query/store.h"

/* Regular expressions. */
#define VALUE "(?:[^\"\\\\]|\\\\.)*"
#define RUN_LABEL "run=\"[0-9a-f]+\""
#define RECORDING_LABELS ",(job_id=\"" VALUE "\"(," RUN_LABEL ")?|" RUN_LABEL "|)$"

/* NULL for one that is in `labels`. */
static const char *column_of(const char *label)
{
    return strcmp(label, "host") == 0 ? "host" : strcmp(label, "job_id") == 0 ? "job" : NULL;
}

/* Earlier values are passed over whole, since one of them may hold the name. */
static char *pattern_of(const char *label)
{
    struct buffer pattern = {0};
    buffer_printf(&pattern, "^(?:[^\"]*\"" VALUE "\",)*?");
    for (const unsigned char *byte = (const unsigned char *)label; *byte; byte++)
        buffer_printf(&pattern, "%s%c", ispunct(*byte) && *byte != '_' ? "\\" : "", *byte);
    buffer_printf(&pattern, "=\"(" VALUE ")\"");
    return pattern.bytes;
}

static void put_label(struct buffer *out, const char *label)
{
    if (column_of(label)) {
        buffer_printf(out, "%s", column_of(label));
        return;
    }
    char *pattern = pattern_of(label);
    /* `run` only keeps recordings apart, and is no label of the series. */
    buffer_printf(out, "replaceRegexpAll(extract(%s, ",
                  strcmp(label, "run") == 0 ? "substring(labels, 1, 0)" : "labels");
    sql_quote(out, pattern);
    buffer_printf(out, "), '\\\\\\\\(.)', '\\\\1')");
    free(pattern);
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
    sql_put_and_job(out, scope);
}

/* An empty range is moved to 1970, where the index shows that there is nothing to read. */
static void put_range(struct buffer *out, const char *from, const char *to)
{
    buffer_printf(out, "ts >= toDateTime(%s) AND ts < toDateTime((%s < %s) * %s)", from, from, to,
                  to);
}

static void put_table_times(struct buffer *out, const struct sql_scope *scope)
{
    sql_put_times(out, scope);
    buffer_printf(out, ",\nleast(intDiv(from_s + 59, 60) * 60 + (slot_s != 60) * to_s, to_s) AS "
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
    if (scope->has_whole_minutes)
        return;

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

/* What the copies of a series in several recordings have in common. */
static void put_identity(struct buffer *out, const struct measure *measure)
{
    buffer_printf(out, "cityHash64(host, replaceRegexpOne(concat(',', labels), ");
    sql_quote(out, RECORDING_LABELS);
    buffer_printf(out, ", '') AS own, ");
    if (measure_is_by(measure, "job_id")) {
        buffer_printf(out, "job)");
        return;
    }
    buffer_printf(out, "if(substring(metric, 1, 4) = 'job_' OR ");
    put_label(out, "level");
    buffer_printf(out, " NOT IN ('', 'system'), job, ''))");
}

/* A row for each recording of a series, and each selection that takes it. */
static void put_recordings(struct buffer *out, const struct measure *measure,
                           const struct sql_scope *scope)
{
    if (scope->gpus) {
        buffer_printf(out, "WITH ");
        put_label(out, "gpu");
        buffer_printf(out, " AS gpu\n");
    }
    buffer_printf(out, "SELECT ");
    EACH (label, measure->by) {
        put_label(out, *label);
        buffer_printf(out, " AS k%td,\n", label - measure->by.items);
    }
    buffer_printf(out, "arrayJoin(arrayFilter((place, takes) -> takes, [");
    for (size_t i = 0; i < measure_selection_count(measure); i++)
        buffer_printf(out, "%s%zu", i ? ", " : "", i + 1);
    buffer_printf(out, "], [");
    put_selections(out, measure, ", ", put_filter);
    buffer_printf(out, "])) AS pick,\n");
    put_identity(out, measure);
    buffer_printf(out, " AS series,\nif(length(own) >= length(labels) AND job = '', 0, "
                       "cityHash64(labels)) AS recording,\ngroupArray(row_slot) AS slots, "
                       "groupArray(row_amount) AS amounts, groupArray(row_seconds) AS lengths\n"
                       "FROM (\n");
    put_rows(out, measure, scope);
    buffer_printf(out, "\n) GROUP BY metric, host, labels, job, stacked");
    if (scope->gpus)
        buffer_printf(out, " HAVING gpu = '' OR (%s)", scope->gpus);
}

void sql_put_slots(struct buffer *out, const struct measure *measure, const struct sql_scope *scope)
{
    sql_put_times(out, scope);
    buffer_printf(out, "\nSELECT ");
    sql_put_keys(out, measure);
    buffer_printf(
        out,
        "pick, series, slot,\n"
        "if(min(recording) = 0, sumIf(part_seconds, recording = 0), if(min(recording) = "
        "max(recording), sum(part_seconds), least(sum(part_seconds), toFloat64(least(slot + "
        "slot_s, to_s) - greatest(toInt64(slot), from_s))))) AS seconds,\n"
        "if(min(recording) = 0, sumIf(part_amount, recording = 0), sum(part_amount) * (seconds "
        "/ sum(part_seconds))) AS amount\nFROM (\n");
    put_recordings(out, measure, scope);
    buffer_printf(out, "\n) ARRAY JOIN slots AS slot, amounts AS part_amount, lengths AS "
                       "part_seconds\nGROUP BY ");
    sql_put_keys(out, measure);
    buffer_printf(out, "pick, series, slot");
}
