/* Grafana's models of dashboards. Each function that returns one gives a new object. */
#pragma once

#include <math.h>

#include "cluster/grafana/panel.h"

#define GRAFANA_COLUMNS 24
#define GRAFANA_HOST_UID "jobvitals-host"
#define GRAFANA_FLEET_UID "jobvitals-fleet"
#define GRAFANA_JOB_UID "jobvitals-job"

/* Each sets the context's place to its own. */
json_t *grafana_host_dashboard(struct grafana_context context, const struct library *library);
json_t *grafana_job_dashboard(struct grafana_context context, const struct library *library);
json_t *grafana_fleet_dashboard(struct grafana_context context,
                                const struct grafana_export *options);

/* One that is being filled, row by row. */
struct dashboard {
    json_t *model;
    struct grafana_context context;
    json_t *panels; /* where the next one goes */
    int x, y, row_height, last_id;
};

/* The members of a panel that is not in the library. */
#define ABOUT(title_, unit_, description_)                                                         \
    (&(struct panel){.title = (title_),                                                            \
                     .unit = (unit_),                                                              \
                     .description = (description_),                                                \
                     .y_min = NAN,                                                                 \
                     .y_max = NAN})

void dashboard_start(struct dashboard *board, struct grafana_context context, const char *uid,
                     const char *title, const char *description);
/* Takes over `panel`, and returns it. */
json_t *dashboard_place(struct dashboard *board, json_t *panel, int width, int height);
void dashboard_place_library(struct dashboard *board, const struct library *library,
                             const string_list *keys);
/* The panels that follow are hidden under a heading, and ask nothing until it is opened. */
void dashboard_fold(struct dashboard *board, const char *title);
/* A drop-down of the values of `column` in the query `rows`, in its order. */
void dashboard_add_choice(struct dashboard *board, const char *column, const char *label,
                          bool allows_many, const char *rows);
/* `type` is "textbox" or "custom". */
void dashboard_add_setting(struct dashboard *board, const char *type, const char *name,
                           const char *label, const char *query, const char *value);
/* A table of the jobs in the dashboard's scope, each with a link to its own. */
void dashboard_place_jobs(struct dashboard *board, const struct panel *about, int height);
/* A drop-down of all known hosts. */
void dashboard_add_hosts(struct dashboard *board, bool allows_many);
/* Makes a table's rows links. */
void dashboard_link(json_t *table, const char *title, const char *url);
/* Draws a column of percentages as bars. */
void dashboard_draw_share(json_t *table, const char *column);
