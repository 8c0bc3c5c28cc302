/* The store's lines of measures. One query fetches the rows for all of them. If those are too many
 * to send, the server makes the lines of each measure itself, which is slower. */
#include <string.h>

#include "base/parallel.h"
#include "cluster/clickhouse/series_rows.h"
#include "cluster/clickhouse/sql_cuts.h"
#include "cluster/clickhouse/store_query.h"

/* Each takes 20 bytes of the reply. */
#define MOST_ROWS 6000000
/* That limit slows the server down, so with so few rows a series, the reply's own limit must do. */
#define FEW_ROWS_A_SERIES 200
/* So many hosts whose coarse rollups are far behind, as with a backlog or a wrong clock, are read
 * by themselves. Otherwise the minutes of all hosts would be read from then on. */
#define MOST_LATE_HOSTS 32
#define USUAL_DELAY_S (2 * SECONDS_PER_HOUR)
#define ROWS_WORTH_THREADS 50000

struct request {
    struct store *store;
    const struct measure *measures;
    size_t count;
    const struct scope *scope;
    int64_t cuts[2 * SQL_PARTS]; /* suit all hosts */
    string_list late_hosts;
    int64_t timely_cuts[2 * SQL_PARTS]; /* suit all but those, if there are any */
    struct series_rows rows;
    struct error *why;
};

/* Returns the earliest stale hour of all hosts, and gives that of those which are not late. */
static int64_t find_late_hosts(struct request *request, struct store_query *query,
                               int64_t *timely_s)
{
    store_query_run(query, SQL(&query->scope,
                               "SELECT min(ts) AS earliest, host FROM (\n%s\n) GROUP BY host "
                               "ORDER BY earliest LIMIT %d",
                               sql_stale_hours(&query->scope), MOST_LATE_HOSTS + 1));
    size_t chosen = request->scope->hosts.count;
    bool has_many_hosts = !chosen || chosen > MOST_LATE_HOSTS;
    int64_t earliest_s = *timely_s = request->scope->to_s;
    while (store_query_has_row(query)) {
        int64_t stale_s = (int64_t)wire_get_fixed(&query->in, 4);
        char *host = field_get_string(&query->in);
        earliest_s = min64(earliest_s, stale_s);
        if (has_many_hosts && stale_s < request->scope->to_s - USUAL_DELAY_S &&
            request->late_hosts.count < MOST_LATE_HOSTS) {
            *ARRAY_ADD(request->late_hosts) = host;
        } else {
            *timely_s = min64(*timely_s, stale_s);
            free(host);
        }
    }
    return earliest_s;
}

/* With the cuts known, a query leaves out the tables that it does not need. */
static bool find_cuts(struct request *request)
{
    const struct scope *scope = request->scope;
    struct store_query query;
    store_query_start(&query, request->store, scope, request->why);
    int64_t stale_s = 0, timely_s = 0;
    if (!query.has_failed && scope->step_s % coarse_spans_s[0] == 0 &&
        scope->to_s - scope->from_s >= coarse_spans_s[0] &&
        sql_can_be_coarse(request->measures, request->count, &query.scope))
        stale_s = find_late_hosts(request, &query, &timely_s);
    if (!query.has_failed) {
        sql_find_cuts(request->cuts, scope->from_s, scope->to_s, scope->step_s, stale_s);
        sql_find_cuts(request->timely_cuts, scope->from_s, scope->to_s, scope->step_s, timely_s);
    }
    return store_query_finish(&query);
}

/* NULL if there are too many lines. */
static struct store_line *read_line(struct store_query *query, size_t key_count,
                                    struct intern *known, struct store_lines *out)
{
    struct wire_input start = query->in;
    for (size_t i = 0; i < key_count; i++)
        field_get_text(&query->in);
    size_t position =
        intern_add(known, start.rest.start, start.rest.length - query->in.rest.length);
    if (position < out->lines.count)
        return &out->lines.items[position];
    string_list keys = {0};
    for (size_t i = 0; i < key_count; i++)
        *ARRAY_ADD(keys) = store_query_read_printable(&start);
    return store_lines_add(out, keys, query->why);
}

static bool ask_for_lines(const struct request *request, const struct measure *measure,
                          struct store_lines *out)
{
    const struct scope *scope = request->scope;
    struct store_query query;
    store_query_start(&query, request->store, scope, request->why);
    query.scope.cuts = request->cuts;
    /* One row more than fits is sure to make one line too many. */
    store_query_run(&query, SQL(&query.scope, "%s LIMIT %d", sql_measure(measure, &query.scope),
                                STORE_MAX_VALUES + 1));
    *out = (struct store_lines){.first_s = scope_first_s(scope), .steps = scope_steps(scope)};
    struct intern known = {0};
    while (store_query_has_row(&query)) {
        int64_t offset_s = (int64_t)wire_get_fixed(&query.in, 4) - out->first_s;
        size_t step = (size_t)(scope->step_s ? offset_s / scope->step_s : offset_s);
        struct store_line *line = read_line(&query, measure->by.count, &known, out);
        query.has_failed = !line;
        query.in.failed |= step >= out->steps;
        if (line && !query.in.failed) {
            line->values[step] = wire_get_real(&query.in);
            line->covered_s[step] = wire_get_real(&query.in);
        }
    }
    intern_free(&known);
    store_lines_sort(out);
    return store_query_finish(&query);
}

struct line_task {
    const struct measure *measure;
    struct store_lines *out;
    bool fits;
    struct error why;
};

static void run_task(void *context, void *item)
{
    const struct request *request = context;
    struct line_task *task = item;
    task->fits = series_rows_make_lines(&request->rows, task->measure, request->scope, task->out,
                                        &task->why);
    EACH (line, task->out->lines)
        EACH (key, line->keys)
            text_make_printable(*key);
}

static bool make_lines(struct request *request, struct store_lines *out)
{
    ARRAY(struct line_task) tasks = {0};
    for (size_t i = 0; i < request->count; i++)
        *ARRAY_ADD(tasks) = (struct line_task){.measure = &request->measures[i], .out = &out[i]};
    parallel_for_each(tasks.items, tasks.count, sizeof *tasks.items,
                      request->rows.count >= ROWS_WORTH_THREADS, run_task, request);
    bool fits = true;
    EACH (task, tasks)
        fits = fits && (task->fits || error_set(request->why, "%s", task->why.text));
    free(tasks.items);
    return fits;
}

/* With one step, the server adds the coarse rollups up. */
static size_t choose_most_rows(const struct request *request, const int64_t *cuts)
{
    int64_t rows = 0;
    for (int piece = 0; piece < 2 * SQL_PARTS - 1; piece++) {
        int part = piece < SQL_PARTS ? piece : 2 * (SQL_PARTS - 1) - piece;
        if (part < FIRST_COARSE_PART || request->scope->step_s)
            rows += (cuts[piece + 1] - cuts[piece]) /
                    (part ? cuts_span_s(part) : scope_slot_s(request->scope));
    }
    return rows <= FEW_ROWS_A_SERIES ? SIZE_MAX : MOST_ROWS;
}

/* `hosts` is a further condition, or NULL. */
static const char *rows_sql(const struct request *request, struct sql_scope scope,
                            const int64_t *cuts, const char *hosts, size_t *most_rows)
{
    size_t own_most = choose_most_rows(request, cuts);
    *most_rows = own_most < *most_rows ? own_most : *most_rows;
    scope.cuts = cuts;
    if (hosts)
        scope.hosts = SQL(&scope, "%s%s", hosts, sql_and_hosts(&scope));
    return sql_rows_in_arrays(request->measures, request->count, &scope, own_most);
}

static const char *all_rows_sql(const struct request *request, const struct sql_scope *scope,
                                size_t *most_rows)
{
    *most_rows = SIZE_MAX;
    if (!request->late_hosts.count)
        return rows_sql(request, *scope, request->cuts, NULL, most_rows);
    const char *is_late = sql_among(scope, "host", &request->late_hosts);
    const char *late = rows_sql(request, *scope, request->cuts, is_late, most_rows);
    return SQL(scope, "%s\nUNION ALL\n%s", late,
               rows_sql(request, *scope, request->timely_cuts, SQL(scope, "NOT (%s)", is_late),
                        most_rows));
}

/* A refusal is taken for a reply that was too long. If it has another cause, that shows again. */
static bool ask_for_rows(struct request *request, bool *are_too_many, struct store_lines *out)
{
    struct store_query query;
    size_t most_rows;
    store_query_start(&query, request->store, request->scope, request->why);
    store_query_run(&query, all_rows_sql(request, &query.scope, &most_rows));
    if (!query.has_failed)
        series_rows_read(&request->rows, &query.in, request->scope);
    *are_too_many = query.status == CLICKHOUSE_REFUSED || request->rows.count >= most_rows;
    query.has_failed =
        query.has_failed || *are_too_many || (!query.in.failed && !make_lines(request, out));
    series_rows_free(&request->rows);
    return store_query_finish(&query);
}

bool clickhouse_measures(struct store *store, const struct measure *measures, size_t count,
                         const struct scope *scope, struct store_lines *out, struct error *why)
{
    struct request request = {store, measures, count, scope, .why = why};
    memset(out, 0, count * sizeof *out);
    bool are_too_many = false;
    bool is_read = !count || (find_cuts(&request) && ask_for_rows(&request, &are_too_many, out));
    for (size_t i = 0; are_too_many && i < count && (!i || is_read); i++)
        is_read = ask_for_lines(&request, &measures[i], &out[i]);
    for (size_t i = 0; !is_read && i < count; i++)
        store_lines_free(&out[i]);
    string_list_free(&request.late_hosts);
    return is_read;
}

bool clickhouse_measure(struct store *store, const struct measure *measure,
                        const struct scope *scope, struct store_lines *out, struct error *why)
{
    return clickhouse_measures(store, measure, 1, scope, out, why);
}
