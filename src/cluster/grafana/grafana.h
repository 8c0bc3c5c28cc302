/* The panel library and the dashboards, for Grafana and its official ClickHouse data source. */
#pragma once

#include "base/json.h"
#include "cluster/http.h"
#include "cluster/say.h"
#include "config/library.h"

#define GRAFANA_SOURCE_TYPE "grafana-clickhouse-datasource"
#define GRAFANA_SOURCE_UID "jobvitals-clickhouse"
/* Grafana reads it from its own environment, so that no exported file holds a password. */
#define GRAFANA_PASSWORD_VARIABLE "CLICKHOUSE_READER_PASSWORD"

/* What the panels' queries read. */
struct grafana_source {
    const char *uid;
    const char *database; /* a plain identifier */
};

struct grafana_export {
    struct grafana_source source;
    struct http_place upstream; /* ClickHouse's HTTP interface, as Grafana's server reaches it */
    const char *user;
    const char *dashboards_path; /* as Grafana's server sees it; NULL for where they are written */
    double gpu_hour_price;
    const char *currency;
};

struct grafana_install {
    struct grafana_source source;
    const char *url, *token;
    const char *ca_file;    /* NULL for the system's authorities */
    const char *folder_uid; /* NULL puts new panels at the top, and moves none */
};

struct grafana_tally {
    size_t created, updated, unchanged, refused;
    size_t obsolete; /* installed earlier, but no longer in the library */
};

/* Whether Grafana takes it as the uid of a data source or a folder. */
bool grafana_is_uid(const char *text);

bool grafana_export(const struct library *library, const struct grafana_export *options,
                    const char *folder, struct error *why);
/* A panel that Grafana refuses is said and counted, and the others still go. False if it could not
 * go on; `tally` then has what was done. */
bool grafana_install(const struct library *library, const struct grafana_install *options,
                     say_function *say, struct grafana_tally *tally, struct error *why);
