/* The dashboard of many hosts at once. */
#include <ctype.h>

#include "cluster/grafana/dashboard.h"

#define PRICE "toFloat64OrNull(${price:singlequote})"

static void place_totals(struct dashboard *board, const char *currency)
{
    const struct grafana_context *context = &board->context;
    struct sql_scope scope = grafana_scope(context);
    const struct {
        const char *type;
        const struct panel *about;
        const char *expression;
    } totals[] = {
        {"gauge",
         ABOUT("GPU Utilization", "%",
               "Share of time with a kernel running, over all GPUs and the range."),
         "100 * sum(value * covered) / sum(covered)"},
        {"stat", ABOUT("GPU-Hours", "", "The time over which GPUs were measured, added up."),
         "sum(covered) / 3600"},
        {"stat", ABOUT("Idle GPU-Hours", "", "The part of it in which they ran no kernel."),
         "sum((1 - value) * covered) / 3600"},
        {"stat", ABOUT("Cost of Idle GPUs", "", "Idle GPU-hours at the price that is set above."),
         "sum((1 - value) * covered) / 3600 * " PRICE},
    };
    json_t *last = NULL;
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        /* One row, unless no GPU was measured. */
        const char *sql = SQL(context,
                              "SELECT total AS value FROM (\n"
                              "SELECT %s AS total, sum(covered) AS measured FROM (\n%s\n)\n"
                              ") WHERE measured > 0",
                              totals[i].expression, sql_fleet_gpus(&scope));
        last = grafana_query_panel(context, totals[i].type, totals[i].about, sql);
        dashboard_place(board, last, GRAFANA_COLUMNS / (int)COUNT_OF(totals), 6);
    }
    /* A sign goes before the amount, and a code after it. */
    const char *unit = pool_format(
        context->pool, isalpha((unsigned char)*currency) ? "count:%s" : "currency:%s", currency);
    json_object_update_new(grafana_defaults(last),
                           json_pack("{s:o, s:s}", "unit", grafana_text(unit), "noValue",
                                     "No GPU data, or the price is no number"));
}

static void place_charts(struct dashboard *board)
{
    const struct grafana_context *context = &board->context;
    struct sql_scope scope = grafana_stepped_scope(context);
    const char *gpus = sql_fleet_gpus(&scope);
    /* Grafana puts a column's name before the label of each row, unless that name is "Value". */
    const char *cells = SQL(
        context,
        "SELECT toDateTime(t) AS time, line, share AS Value FROM (\n"
        "SELECT t, if(${rows:singlequote} = 'host', host, concat(host, ' GPU ', gpu)) AS line,\n"
        "  100 * sum(value * covered) / sum(covered) AS share\n"
        "FROM (\n%s\n) GROUP BY t, line\n"
        ") ORDER BY time, line",
        gpus);
    const char *counts = SQL(context,
                             "SELECT t, line, if(line = 'Busy', busy, idle) AS value FROM (\n"
                             "SELECT t, sum(value) AS busy, sum(1 - value) AS idle FROM (\n%s\n"
                             ") GROUP BY t\n"
                             ") ARRAY JOIN ['Busy', 'Idle'] AS line",
                             gpus);
    struct panel *about =
        ABOUT("Busy and Idle GPUs", "GPUs",
              "The GPUs' utilisation added up, and the rest. Together they are the GPUs that "
              "report.");
    about->stacks_lines = true;
    const struct panel *heat_map =
        ABOUT("GPU Heat Map", "%",
              "Utilisation of each GPU or host over time. Long red bands are idle GPUs; "
              "blank cells have no data.");
    dashboard_place(board, grafana_query_panel(context, "heatmap", heat_map, cells),
                    GRAFANA_COLUMNS, 12);
    counts = grafana_chart_sql(context, counts, "value");
    dashboard_place(board, grafana_query_panel(context, "timeseries", about, counts),
                    GRAFANA_COLUMNS, 7);
}

static void place_hosts(struct dashboard *board)
{
    static const char *const shares[] = {"CPU %", "Memory %", "GPU %", "SM activity %"};
    struct sql_scope scope = grafana_scope(&board->context);
    const struct panel *about = ABOUT(
        "Hosts", "",
        "Means over the range, with the most idle GPU-hours first. Each leads to its charts.");
    const char *sql = SQL(&scope,
                          "SELECT %s AS `Host`, 100 * cpu_utilization AS `CPU %%`,\n"
                          "  100 * memory_utilization AS `Memory %%`,\n"
                          "  100 * gpu_utilization AS `GPU %%`,\n"
                          "  100 * gpu_sm_activity AS `SM activity %%`, gpu_hours AS `GPU-hours`,\n"
                          "  idle_gpu_hours AS `Idle GPU-hours`,\n"
                          "  idle_gpu_hours * " PRICE " AS `Idle cost`,\n"
                          "  toDateTime(last_seen) AS `Last seen`\n"
                          "FROM (\n%s\n) ORDER BY idle_gpu_hours DESC, host",
                          grafana_name_sql(&board->context, "host"), sql_fleet_hosts(&scope));
    json_t *table = grafana_query_panel(&board->context, "table", about, sql);
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        dashboard_draw_share(table, shares[i]);
    dashboard_link(table, "Show this host",
                   "/d/" GRAFANA_HOST_UID
                   "?var-host=${__data.fields.Host:percentencode}&${__url_time_range}");
    dashboard_place(board, table, GRAFANA_COLUMNS, 10);
}

json_t *grafana_fleet_dashboard(struct grafana_context context,
                                const struct grafana_export *options)
{
    struct dashboard board;
    context.place = GRAFANA_ON_FLEET;
    const char *price = pool_format(context.pool, "%.15g", options->gpu_hour_price);
    dashboard_start(&board, context, GRAFANA_FLEET_UID, "Fleet",
                    "Which GPUs stand idle, and what that costs.");
    dashboard_add_hosts(&board, true);
    dashboard_add_setting(&board, "textbox", "price", "Price of a GPU-hour", price, price);
    dashboard_add_setting(&board, "custom", "rows", "Heat map by", "gpu,host", "gpu");
    place_totals(&board, options->currency);
    place_charts(&board);
    place_hosts(&board);
    dashboard_place_jobs(&board,
                         ABOUT("Jobs", "",
                               "Those that ran in the range, by their idle "
                               "cores and GPUs. Each leads to its charts."),
                         12);
    return board.model;
}
