/* The queries for the stored rows of some measures. */
#include <string.h>

#include "cluster/clickhouse/sql_cuts.h"
#include "cluster/clickhouse/sql_series.h"

#define SERIES "metric, host, labels, job, stacked"
#define EACH_ROW "toUInt32(ts) AS row_slot, total AS row_amount, duration AS row_seconds"
#define UNION "\nUNION ALL\n"

static bool names_jobs(const struct measure *measure, const struct selection *selection)
{
    bool does = string_list_has(&measure->by, "job_id");
    EACH (filter, selection->where)
        does |= strcmp(filter->label, "job_id") == 0;
    return does;
}

static bool splits_boards(const struct measure *measure, const struct selection *selection)
{
    bool does = selection->where.count;
    EACH (label, measure->by)
        does |= strcmp(*label, "host") != 0 && strcmp(*label, "gpu") != 0;
    return does && measure_counts_boards(measure);
}

bool sql_can_be_coarse(const struct measure *measures, size_t count, const struct sql_scope *scope)
{
    bool can = !scope->job;
    for (const struct measure *measure = measures; measure < measures + count; measure++) {
        for (size_t i = 0; i < measure_selection_count(measure); i++) {
            const struct selection *selection = measure_selection(measure, i);
            bool is_jobs_own = strncmp(selection->metric, "job_", strlen("job_")) == 0;
            can &= (is_jobs_own || !names_jobs(measure, selection)) &&
                   !splits_boards(measure, selection);
        }
    }
    return can;
}

/* A quick test, which all rows that pass the filter pass too. */
static const char *and_rough_filter(const struct sql_scope *scope,
                                    const struct label_filter *filter)
{
    bool needs_label = !filter->excludes && filter->values.count &&
                       strcmp(filter->label, "host") != 0 && strcmp(filter->label, "job_id") != 0;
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

static const char *may_be_taken(const struct measure *measures, size_t count,
                                const struct sql_scope *scope)
{
    string_list tests = {0};
    struct buffer any = {0};
    for (const struct measure *measure = measures; measure < measures + count; measure++) {
        for (size_t i = 0; i < measure_selection_count(measure); i++) {
            const struct selection *selection = measure_selection(measure, i);
            struct buffer test = {0};
            buffer_printf(&test, "metric = %s", sql_literal(scope, selection->metric));
            EACH (filter, selection->where)
                buffer_printf(&test, "%s", and_rough_filter(scope, filter));
            if (!string_list_has(&tests, test.bytes))
                sql_add_item(&any, " OR ", test.bytes);
            *ARRAY_ADD(tests) = test.bytes;
        }
    }
    string_list_free(&tests);
    return SQL(scope, "(%s)%s%s", sql_keep(scope, any), sql_and_hosts(scope), sql_and_job(scope));
}

/* What is read of each table; a condition is "" if that is nothing. */
struct reading {
    const struct sql_scope *scope;
    const char *with, *series, *coarse_series, *seconds, *minutes, *spans;
};

static struct reading plan_reading(const struct measure *measures, size_t count,
                                   const struct sql_scope *scope)
{
    struct cuts cuts = cuts_of(scope, sql_can_be_coarse(measures, count, scope));
    struct buffer spans = {0};
    for (int part = FIRST_COARSE_PART; part < cuts.parts; part++) {
        const char *times = cuts_condition(&cuts, part);
        if (*times)
            sql_add_item(&spans, "\nOR ",
                         SQL(scope, "span = %d AND (%s)", cuts_span_s(part), times));
    }
    bool counts_boards = false;
    for (size_t i = 0; i < count; i++)
        counts_boards |= measure_counts_boards(&measures[i]);
    const char *series = may_be_taken(measures, count, scope);
    return (struct reading){scope,
                            cuts.with,
                            series,
                            .coarse_series =
                                counts_boards ? series : SQL(scope, "%s AND of_board = 0", series),
                            .seconds = scope->has_whole_minutes ? "" : cuts_condition(&cuts, 0),
                            .minutes = cuts_condition(&cuts, MINUTES_PART),
                            .spans = sql_keep(scope, spans)};
}

/* Its cuts do not depend on the stale hours, so it is spared that subquery. */
static const char *from_samples(const struct reading *reading)
{
    const struct sql_scope *scope = reading->scope;
    return SQL(scope,
               "%s\nSELECT " SERIES
               ", %d AS origin, toUInt32(intDiv(toInt64(ts), slot_s) * slot_s) AS "
               "row_slot, sum(value * duration) AS row_amount, sum(duration) AS row_seconds\n"
               "FROM `%s`.samples FINAL\nWHERE %s AND (%s)\nGROUP BY " SERIES ", row_slot",
               scope->cuts ? sql_times(scope) : cuts_of(scope, false).with, ROW_OF_RECORDING,
               scope->database, reading->series, reading->seconds);
}

/* Unless `is_final`, a minute can come several times, and has its `source`. */
static const char *from_minutes(const struct reading *reading, bool is_final)
{
    return SQL(
        reading->scope,
        "%sSELECT " SERIES ", %d AS origin, " EACH_ROW "%s\nFROM `%s`.rollups%s\nWHERE %s AND (%s)",
        reading->with, ROW_OF_RECORDING, is_final ? "" : ", source", reading->scope->database,
        is_final ? " FINAL" : "", reading->series, reading->minutes);
}

static const char *from_coarse(const struct reading *reading, bool adds_up)
{
    return SQL(reading->scope,
               "%sSELECT " SERIES ", toUInt8(%d + of_board) AS origin, %s\n"
               "FROM `%s`.coarse_rollups FINAL\nWHERE %s AND (%s)%s",
               reading->with, ROW_OF_SERIES,
               adds_up ? "toUInt32(min(ts)) AS row_slot, sum(total) AS row_amount, sum(duration) "
                         "AS row_seconds"
                       : EACH_ROW,
               reading->scope->database, reading->coarse_series, reading->spans,
               adds_up ? "\nGROUP BY " SERIES ", of_board" : "");
}

const char *sql_rows(const struct measure *measure, const struct sql_scope *scope)
{
    struct reading reading = plan_reading(measure, 1, scope);
    struct buffer all = {0};
    if (*reading.seconds)
        sql_add_item(&all, UNION, from_samples(&reading));
    if (*reading.minutes)
        sql_add_item(&all, UNION, from_minutes(&reading, true));
    if (*reading.spans)
        sql_add_item(&all, UNION, from_coarse(&reading, !scope->step));
    return sql_keep(scope, all);
}

/* To group by a hash takes a third of the time of the strings. Each is hashed by itself, which the
 * server does only once for each distinct value. A source stands for its host and job. */
#define OF_SOURCE "source"
#define OF_HOST_AND_JOB "5 * cityHash64(host) + 7 * cityHash64(job) + 2 * origin + stacked"

static void add_by_series(struct buffer *all, const char *columns, const char *rows,
                          const char *limit, const char *key)
{
    buffer_printf(all,
                  "%sSELECT any(metric), any(host), any(labels), any(job), any(stacked), "
                  "any(origin), %s\nFROM (\n%s%s\n) GROUP BY cityHash64(metric) + 3 * "
                  "cityHash64(labels) + %s",
                  all->length ? UNION : "", columns, rows, limit, key);
}

const char *sql_rows_in_arrays(const struct measure *measures, size_t count,
                               const struct sql_scope *scope, size_t most_rows)
{
    const char *arrays = "groupArray(row_slot), groupArray(row_amount), groupArray(row_seconds)";
    const char *sums = "[min(row_slot)], [sum(row_amount)], [sum(row_seconds)]";
    const char *limit = most_rows == SIZE_MAX ? "" : SQL(scope, " LIMIT %zu", most_rows);
    struct reading reading = plan_reading(measures, count, scope);
    struct buffer all = {0};
    if (*reading.seconds)
        add_by_series(&all, arrays, from_samples(&reading), limit, OF_HOST_AND_JOB);
    if (*reading.minutes)
        add_by_series(&all, arrays, from_minutes(&reading, false), limit, OF_SOURCE);
    if (*reading.spans)
        add_by_series(&all, scope->step ? arrays : sums, from_coarse(&reading, false),
                      scope->step ? limit : "", OF_HOST_AND_JOB);
    return sql_keep(scope, all);
}
