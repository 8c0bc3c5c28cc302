/* The dashboards that show the library's panels. */
#include "cluster/grafana/dashboard.h"

#define MAX_JOB_CHOICES 10000

static char *gpus_sql(const struct grafana_source *source)
{
    return alloc_format("SELECT extract(labels, '(?:^|,)gpu=\"([0-9]+)\"') AS gpu FROM (\n"
                        "SELECT DISTINCT labels FROM `%s`.rollups\n"
                        "WHERE metric IN ('gpu_memory_used_bytes', 'gpu_utilization_ratio')\n"
                        "  AND host IN (${host:singlequote})\n"
                        "  AND ts > $__fromTime - 60 AND ts <= $__toTime\n"
                        ") WHERE gpu != '' ORDER BY gpu",
                        source->database);
}

json_t *grafana_host_dashboard(const struct library *library, const struct grafana_source *source)
{
    struct dashboard board;
    dashboard_start(&board, (struct grafana_context){*source, GRAFANA_ON_HOST}, GRAFANA_HOST_UID,
                    "Host", "How busy one node's GPUs and CPUs are, and what holds them back.");
    dashboard_add_choice(&board, "host", "Host", false, dashboard_hosts_sql(&board));
    dashboard_add_choice(&board, "gpu", "GPU", true, gpus_sql(source));
    dashboard_place_library(&board, library, &library->host_keys);
    dashboard_fold(&board, "Jobs");
    dashboard_place(
        &board,
        dashboard_jobs_table(&board, ABOUT("Jobs on This Host", "",
                                           "Those that ran here in the range, the most "
                                           "wasteful first. Each leads to its charts.")),
        GRAFANA_COLUMNS, 10);
    return board.model;
}

static char *findings_sql(const struct sql_scope *scope)
{
    return alloc_format(
        "SELECT arrayStringConcat(JSONExtract(finding, 'hosts', 'Array(String)'), ', ') AS "
        "`Host`,\n"
        "  JSONExtractString(finding, 'id') AS `Finding`,\n"
        "  JSONExtractString(finding, 'evidence') AS `Evidence`,\n"
        "  JSONExtractString(finding, 'advice') AS `Advice`\n"
        "FROM (SELECT json FROM `%s`.job_totals FINAL WHERE job = %s)\n"
        "ARRAY JOIN JSONExtractArrayRaw(json, 'findings') AS finding\nORDER BY `Finding`",
        scope->database, scope->job);
}

static void place_findings(struct dashboard *board)
{
    struct sql_scope scope = grafana_scope(&board->context);
    json_t *table = grafana_table(&board->context,
                                  ABOUT("Findings", "",
                                        "What held the job back or went unused, with the evidence "
                                        "and what to try. It covers the whole job."),
                                  findings_sql(&scope));
    json_object_set_new(grafana_defaults(table), "custom",
                        json_pack("{s:{s:s, s:b}, s:b}", "cellOptions", "type", "auto", "wrapText",
                                  true, "inspect", true));
    dashboard_place(board, table, GRAFANA_COLUMNS, 7);
}

static void place_python(struct dashboard *board)
{
    dashboard_fold(board, "Python profiles");
    dashboard_place(board,
                    grafana_flame(&board->context,
                                  ABOUT("Python CPU Time", "s",
                                        "The Python functions that were running. It needs a "
                                        "recording of jobvitals run --profile."),
                                  FLAME_PYTHON_CPU),
                    GRAFANA_COLUMNS, 16);
    dashboard_place(board,
                    grafana_flame(&board->context,
                                  ABOUT("Python Wall Time", "s",
                                        "Where Python's threads were, running or waiting. What is "
                                        "wide here and narrow above is a wait."),
                                  FLAME_PYTHON_WALL),
                    GRAFANA_COLUMNS, 16);
}

/* Grafana drops a chosen job that is not in the list, which has a limit. A link sets the range to
 * its job's, so the jobs that fit the range best come first. */
static char *jobs_sql(const struct grafana_source *source)
{
    return alloc_format("SELECT job FROM `%s`.job_totals GROUP BY job\n"
                        "HAVING max(last) >= $__fromTime AND min(start) <= $__toTime\n"
                        "ORDER BY abs(min(start) - $__fromTime) + abs(max(last) - $__toTime), job\n"
                        "LIMIT %d",
                        source->database, MAX_JOB_CHOICES);
}

json_t *grafana_job_dashboard(const struct library *library, const struct grafana_source *source)
{
    struct dashboard board;
    dashboard_start(&board, (struct grafana_context){*source, GRAFANA_ON_JOB}, GRAFANA_JOB_UID,
                    "Job", "What one job used on each of its nodes, and what it could do better.");
    dashboard_add_choice(&board, "job", "Job", false, jobs_sql(source));
    dashboard_add_choice(
        &board, "host", "Host", true,
        alloc_format("SELECT host FROM `%s`.job_files WHERE job = %s ORDER BY host",
                     source->database, grafana_scope(&board.context).job));
    dashboard_place(&board,
                    dashboard_jobs_table(&board, ABOUT("Job", "",
                                                       "The job's totals. A click on them sets "
                                                       "the range to its whole run.")),
                    GRAFANA_COLUMNS, 4);
    place_findings(&board);
    dashboard_place_library(&board, library, &library->job_keys);
    place_python(&board);
    return board.model;
}
