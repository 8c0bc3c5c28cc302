/* The query of a measure: from the tables' rows to series and lines, all on the server. Labels are
 * taken apart only after each recording's rows are in arrays, since that is slow. */
#include "cluster/clickhouse/sql_series.h"

static const char *and_filter(const struct sql_scope *scope, const struct label_filter *filter)
{
    if (!filter->values.count)
        return SQL(scope, " AND %d", filter->excludes);
    return SQL(scope, " AND %s(%s)", filter->excludes ? "NOT " : "",
               sql_among(scope, sql_label(scope, filter->label), &filter->values));
}

/* The condition of each selection. */
static const char *selections(const struct measure *measure, const struct sql_scope *scope)
{
    struct buffer all = {0};
    for (size_t i = 0; i < measure_selection_count(measure); i++) {
        const struct selection *selection = measure_selection(measure, i);
        sql_add_item(&all, ", ", "metric = ");
        sql_quote(&all, selection->metric);
        if (measure_leaves_out_stacked(measure, i))
            buffer_printf(&all, " AND stacked = 0");
        EACH (filter, selection->where)
            buffer_printf(&all, "%s", and_filter(scope, filter));
    }
    return sql_keep(scope, all);
}

/* What the copies of a series in several recordings have in common. */
static const char *identity(const struct measure *measure, const struct sql_scope *scope)
{
    return SQL(scope, "cityHash64(host, %s AS own_labels, %s)", sql_own_labels(scope),
               string_list_has(&measure->by, "job_id") ? "job" : sql_own_job(scope));
}

/* A row for each recording of a series, and each selection that takes it. Coarse rollups pass as
 * one more recording, with slots that no other has. */
static const char *recordings(const struct measure *measure, const struct sql_scope *scope)
{
    struct buffer keys = {0}, picks = {0};
    for (size_t i = 0; i < measure->by.count; i++)
        buffer_printf(&keys, "%s AS k%zu,\n", sql_label(scope, measure->by.items[i]), i);
    if (measure_counts_boards(measure))
        buffer_printf(&keys, "cityHash64(host, %s) AS board,\n%s AND origin = %d AS is_instance,\n",
                      sql_label(scope, "gpu"), sql_is_instance(scope), ROW_OF_RECORDING);
    for (size_t i = 0; i < measure_selection_count(measure); i++)
        sql_add_item(&picks, ", ", SQL(scope, "%zu", i + 1));
    const char *all =
        SQL(scope,
            "SELECT %sarrayJoin(arrayFilter((place, takes) -> takes, [%s], [%s])) AS pick,\n"
            "%s AS series,\n" SQL_RECORDING " AS recording,\n"
            "groupArray(row_slot) AS slots, groupArray(row_amount) AS amounts, "
            "groupArray(row_seconds) AS lengths\n"
            "FROM (\n%s\n) GROUP BY metric, host, labels, job, stacked, origin",
            sql_keep(scope, keys), sql_keep(scope, picks), selections(measure, scope),
            identity(measure, scope), sql_rows(measure, scope));
    return scope->gpus ? SQL(scope, "WITH %s AS gpu\n%s HAVING gpu = '' OR (%s)",
                             sql_label(scope, "gpu"), all, scope->gpus)
                       : all;
}

/* A row for each series and slot of time, with overlapping recordings counted once. `pick` is the
 * place of its selection among the terms and divisors, from 1. */
static const char *slots(const struct measure *measure, const struct sql_scope *scope,
                         const char *keys)
{
    const char *length = "least(slot + slot_s, to_s) - greatest(toInt64(slot), from_s)";
    return SQL(scope,
               "%s\nSELECT %spick, series, slot,\n%s\nFROM (\n%s\n"
               ") ARRAY JOIN slots AS slot, amounts AS part_amount, lengths AS part_seconds\n"
               "GROUP BY %spick, series, slot",
               sql_times(scope), keys, sql_counted_once(scope, "", "1", length),
               recordings(measure, scope), keys);
}

/* As `slots`, with a row for each board in place of each series; see measure_counts_boards. An
 * alias hides a column of its name, so the renaming needs a level of its own. */
static const char *board_slots(const struct measure *measure, const struct sql_scope *scope,
                               const char *keys)
{
    return SQL(scope,
               "SELECT %spick, slot, board_seconds AS seconds, board_amount AS amount FROM (\n"
               "SELECT %spick, slot,\n" SQL_BOARD "\n"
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
        const char *source =
            (measure_counts_boards(measure) ? board_slots : slots)(measure, scope, keys);
        return SQL(
            scope,
            "%ssum(amount * [%s][pick]) / covered %s, sum(seconds) AS covered\nFROM (\n%s\n) %s",
            select_step, weights, as_value, source, by_line);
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
