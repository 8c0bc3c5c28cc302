/* The query of a measure: from the tables to series and lines, as cluster/folder/ goes from files.
 * Labels are taken apart only after each recording's rows are in arrays, since that is slow. */
#include <ctype.h>
#include <string.h>

#include "cluster/clickhouse/sql.h"

/* Regular expressions. */
#define VALUE "(?:[^\"\\\\]|\\\\.)*"
#define RUN_LABEL "run=\"[0-9a-f]+\""
#define RECORDING_LABELS ",(job_id=\"" VALUE "\"(," RUN_LABEL ")?|" RUN_LABEL "|)$"

/* NULL for one that is in `labels`. */
static const char *column_of(const char *label)
{
    return strcmp(label, "host") == 0 ? "host" : strcmp(label, "job_id") == 0 ? "job" : NULL;
}

static const char *value_of(const struct sql_scope *scope, const char *label)
{
    if (column_of(label))
        return column_of(label);
    /* Earlier values are passed over whole, since one of them may hold the name. */
    struct buffer pattern = {0};
    buffer_printf(&pattern, "^(?:[^\"]*\"" VALUE "\",)*?");
    for (const unsigned char *byte = (const unsigned char *)label; *byte; byte++)
        buffer_printf(&pattern, "%s%c", ispunct(*byte) && *byte != '_' ? "\\" : "", *byte);
    buffer_printf(&pattern, "=\"(" VALUE ")\"");
    /* `run` only keeps recordings apart, and is no label of the series. */
    return SQL(scope, "replaceRegexpAll(extract(%s, %s), '\\\\\\\\(.)', '\\\\1')",
               strcmp(label, "run") == 0 ? "substring(labels, 1, 0)" : "labels",
               sql_literal(scope, sql_keep(scope, pattern)));
}

static const char *and_filter(const struct sql_scope *scope, const struct label_filter *filter)
{
    if (!filter->values.count)
        return SQL(scope, " AND %d", filter->excludes);
    return SQL(scope, " AND %s(%s)", filter->excludes ? "NOT " : "",
               sql_among(scope, value_of(scope, filter->label), &filter->values));
}

/* A quick test, which all rows that pass the filter pass too. */
static const char *and_rough_filter(const struct sql_scope *scope,
                                    const struct label_filter *filter)
{
    bool needs_label = !filter->excludes && filter->values.count && !column_of(filter->label);
    EACH (value, filter->values)
        needs_label &= **value && !strpbrk(*value, "\"\\");
    if (!needs_label)
        return "";
    struct buffer tests = {0};
    EACH (value, filter->values) {
        const char *pair = sql_literal(scope, SQL(scope, "%s=\"%s\"", filter->label, *value));
        sql_add_item(&tests, " OR ", SQL(scope, "position(labels, %s) > 0", pair));
    }
    return SQL(scope, " AND (%s)", sql_keep(scope, tests));
}

/* The condition of each selection. */
static const char *selections(const struct measure *measure, const struct sql_scope *scope,
                              bool is_rough)
{
    struct buffer all = {0};
    for (size_t i = 0; i < measure_selection_count(measure); i++) {
        const struct selection *selection = measure_selection(measure, i);
        sql_add_item(&all, is_rough ? " OR " : ", ", "metric = ");
        sql_quote(&all, selection->metric);
        if (measure_leaves_out_stacked(measure, i))
            buffer_printf(&all, " AND stacked = 0");
        EACH (filter, selection->where)
            buffer_printf(&all, "%s", (is_rough ? and_rough_filter : and_filter)(scope, filter));
    }
    return sql_keep(scope, all);
}

/* An empty range is moved to 1970, where the index shows that there is nothing to read. */
static const char *is_between(const struct sql_scope *scope, const char *from, const char *to)
{
    return SQL(scope, "ts >= toDateTime(%s) AND ts < toDateTime((%s < %s) * %s)", from, from, to,
               to);
}

/* Whole minutes come from the rollups, and the rest from the samples. */
static const char *rows(const struct measure *measure, const struct sql_scope *scope)
{
    const char *times =
        SQL(scope,
            "%s,\nleast(intDiv(from_s + 59, 60) * 60 + (slot_s != 60) * to_s, to_s) AS "
            "minutes_from_s,\ngreatest(to_s - to_s %% 60, minutes_from_s) AS minutes_to_s",
            sql_times(scope));
    const char *where = SQL(scope, "WHERE (%s)%s%s", selections(measure, scope, true),
                            sql_and_hosts(scope), sql_and_job(scope));
    const char *rollups =
        SQL(scope,
            "%s\nSELECT metric, host, labels, job, stacked, toUInt32(ts) AS row_slot, "
            "total AS row_amount, duration AS row_seconds\nFROM `%s`.rollups FINAL\n%s AND %s",
            times, scope->database, where, is_between(scope, "minutes_from_s", "minutes_to_s"));
    if (scope->has_whole_minutes)
        return rollups;
    return SQL(scope,
               "%s\nUNION ALL\n%s\nSELECT metric, host, labels, job, stacked, "
               "toUInt32(intDiv(toInt64(ts), slot_s) * slot_s) AS row_slot, "
               "sum(value * duration) AS row_amount, sum(duration) AS row_seconds\n"
               "FROM `%s`.samples FINAL\n%s AND (%s OR %s)\n"
               "GROUP BY metric, host, labels, job, stacked, row_slot",
               rollups, times, scope->database, where,
               is_between(scope, "from_s", "minutes_from_s"),
               is_between(scope, "minutes_to_s", "to_s"));
}

/* What the copies of a series in several recordings have in common. */
static const char *identity(const struct measure *measure, const struct sql_scope *scope)
{
    const char *job =
        SQL(scope, "if(substring(metric, 1, 4) = 'job_' OR %s NOT IN ('', 'system'), job, '')",
            value_of(scope, "level"));
    return SQL(scope, "cityHash64(host, replaceRegexpOne(concat(',', labels), %s, '') AS own, %s)",
               sql_literal(scope, RECORDING_LABELS),
               string_list_has(&measure->by, "job_id") ? "job" : job);
}

/* A row for each recording of a series, and each selection that takes it. */
static const char *recordings(const struct measure *measure, const struct sql_scope *scope)
{
    struct buffer keys = {0}, picks = {0};
    for (size_t i = 0; i < measure->by.count; i++)
        buffer_printf(&keys, "%s AS k%zu,\n", value_of(scope, measure->by.items[i]), i);
    if (measure_counts_boards(measure))
        buffer_printf(&keys,
                      "cityHash64(host, %s) AS board,\nposition(%s, '%s') = 1 AS is_instance,\n",
                      value_of(scope, "gpu"), value_of(scope, "uuid"), MEASURE_INSTANCE_PREFIX);
    for (size_t i = 0; i < measure_selection_count(measure); i++)
        sql_add_item(&picks, ", ", SQL(scope, "%zu", i + 1));
    const char *all =
        SQL(scope,
            "SELECT %sarrayJoin(arrayFilter((place, takes) -> takes, [%s], [%s])) AS pick,\n"
            "%s AS series,\n"
            "if(length(own) >= length(labels) AND job = '', 0, cityHash64(labels)) AS recording,\n"
            "groupArray(row_slot) AS slots, groupArray(row_amount) AS amounts, "
            "groupArray(row_seconds) AS lengths\n"
            "FROM (\n%s\n) GROUP BY metric, host, labels, job, stacked",
            sql_keep(scope, keys), sql_keep(scope, picks), selections(measure, scope, false),
            identity(measure, scope), rows(measure, scope));
    return scope->gpus ? SQL(scope, "WITH %s AS gpu\n%s HAVING gpu = '' OR (%s)",
                             value_of(scope, "gpu"), all, scope->gpus)
                       : all;
}

/* A row for each series and slot of time, with overlapping recordings counted once. `pick` is the
 * place of its selection among the terms and divisors, from 1. */
static const char *slots(const struct measure *measure, const struct sql_scope *scope,
                         const char *keys)
{
    return SQL(
        scope,
        "%s\nSELECT %spick, series, slot,\n"
        "if(min(recording) = 0, sumIf(part_seconds, recording = 0), if(min(recording) = "
        "max(recording), sum(part_seconds), least(sum(part_seconds), toFloat64(least(slot + "
        "slot_s, to_s) - greatest(toInt64(slot), from_s))))) AS seconds,\n"
        "if(min(recording) = 0, sumIf(part_amount, recording = 0), sum(part_amount) * (seconds "
        "/ sum(part_seconds))) AS amount\nFROM (\n%s\n"
        ") ARRAY JOIN slots AS slot, amounts AS part_amount, lengths AS part_seconds\n"
        "GROUP BY %spick, series, slot",
        sql_times(scope), keys, recordings(measure, scope), keys);
}

/* As `slots`, with a row for each board in place of each series; see measure_counts_boards. An
 * alias hides a column of its name, so the renaming needs a level of its own. */
static const char *board_slots(const struct measure *measure, const struct sql_scope *scope,
                               const char *keys)
{
    return SQL(
        scope,
        "SELECT %spick, slot, board_seconds AS seconds, board_amount AS amount FROM (\n"
        "SELECT %spick, slot, sumIf(seconds, NOT is_instance) AS own_seconds,\n"
        "if(own_seconds > 0, own_seconds, max(seconds)) AS board_seconds,\n"
        "if(own_seconds > 0, sumIf(amount, NOT is_instance), if(board_seconds > 0, sum(amount) * "
        "(board_seconds / sum(seconds)), sum(amount))) AS board_amount\n"
        "FROM (\n%s\n) GROUP BY %spick, board, slot\n)",
        keys, keys, slots(measure, scope, SQL(scope, "%sboard, is_instance, ", keys)), keys);
}

const char *sql_measure(const struct measure *measure, const struct sql_scope *scope)
{
    static const char *const across[] = {
        [ACROSS_SUM] = "sumIf(mean, is_term)",
        [ACROSS_MEAN] = "sumIf(mean * span, is_term) / covered",
        [ACROSS_LEAST] = "minIf(mean, is_term)",
        [ACROSS_MOST] = "maxIf(mean, is_term)",
    };
    struct buffer key_list = {0}, weight_list = {0};
    for (size_t i = 0; i < measure->by.count; i++)
        buffer_printf(&key_list, "k%zu, ", i);
    for (size_t i = 0; i < measure_selection_count(measure); i++)
        sql_add_item(&weight_list, ", ",
                     SQL(scope, "toFloat64(%.17g)", measure_selection(measure, i)->weight));
    const char *keys = sql_keep(scope, key_list), *weights = sql_keep(scope, weight_list);
    const char *select_step =
        SQL(scope, "%s\nSELECT toUInt32(%s) AS t, %s", sql_times(scope),
            scope->step ? "intDiv(toInt64(slot), step_s) * step_s" : "from_s", keys);
    const char *as_value = SQL(scope, "* %.17g + %.17g AS value", measure->scale, measure->offset);
    const char *by_line = SQL(scope, "GROUP BY %st HAVING covered > 0 AND isFinite(value)", keys);

    /* A mean over time and series needs no mean of each series first. */
    if (measure->across == ACROSS_MEAN && !measure->divisors.count) {
        const char *source = !measure_counts_boards(measure) ? slots(measure, scope, keys)
                             : scope->only_detects_instances
                                 ? slots(measure, scope, SQL(scope, "%sis_instance, ", keys))
                                 : board_slots(measure, scope, keys);
        return SQL(
            scope,
            "%ssum(amount * [%s][pick]) / covered %s, sum(seconds) AS covered%s\nFROM (\n%s\n) %s",
            select_step, weights, as_value,
            scope->only_detects_instances ? ", max(is_instance) AS has_instances" : "", source,
            by_line);
    }
    const char *series =
        SQL(scope,
            "%spick <= %zu AS is_term, sum(seconds) AS span,\n"
            "[%s][pick] * (sum(amount) / span) AS mean\nFROM (\n%s\n) GROUP BY %spick, series%s",
            select_step, measure->terms.count, weights, slots(measure, scope, keys), keys,
            scope->step ? ", t" : "");
    return SQL(scope, "SELECT t, %s%s%s %s, sumIf(span, is_term) AS covered\nFROM (\n%s\n) %s",
               keys, across[measure->across],
               measure->divisors.count ? " / sumIf(mean, NOT is_term)" : "", as_value, series,
               by_line);
}
