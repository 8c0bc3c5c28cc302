/* Writes the folder of `grafana export`: the models, and the files that provision them. */
#include <string.h>

#include "base/file.h"
#include "base/output_file.h"
#include "cluster/grafana/dashboard.h"

#define HEADING "# Written by `jobvitals grafana export`.\napiVersion: 1\n"

#define KIND_NAME "a file of `jobvitals grafana export`"

static const struct output_kind settings_kind = {KIND_NAME, "#", "`jobvitals grafana export`"},
                                dashboard_kind = {KIND_NAME, "{", "\"uid\": \"jobvitals-"},
                                panel_kind = {KIND_NAME, "{", GRAFANA_SOURCE_TYPE};

struct exporter {
    const char *folder;
    struct pool pool; /* of the file that is being made */
    struct error *why;
};

/* A JSON string is one in YAML too. Grafana takes $NAME from its environment, and $$ for $. */
static const char *quote(struct pool *pool, const char *text)
{
    json_t *string = json_printable(text);
    struct buffer out = {0};
    for (const char *at = pool_keep(pool, json_dumps(string, JSON_ENCODE_ANY)); *at; at++)
        buffer_printf(&out, *at == '$' ? "$%c" : "%c", *at);
    json_decref(string);
    return pool_keep(pool, out.bytes);
}

/* The password's variable has no braces, with which Grafana would go on to expand a $ in it. */
static const char *describe_source(struct pool *pool, const struct grafana_export *options)
{
    const struct http_place *upstream = &options->upstream;
    const char *host = pool_format(pool, "%.*s", (int)upstream->host.length, upstream->host.start);
    const char *path = pool_keep(pool, http_base_url(upstream->path + (*upstream->path == '/')));
    return pool_format(pool,
                       HEADING "datasources:\n"
                               "  - name: jobvitals\n"
                               "    type: " GRAFANA_SOURCE_TYPE "\n"
                               "    uid: %s\n"
                               "    access: proxy\n"
                               "    jsonData:\n"
                               "      protocol: http\n"
                               "      host: %s\n"
                               "      port: %ld\n"
                               "      secure: %s\n%s"
                               "      username: %s\n"
                               "      defaultDatabase: %s\n"
                               "    secureJsonData:\n"
                               "      password: $" GRAFANA_PASSWORD_VARIABLE "\n",
                       quote(pool, options->source.uid), quote(pool, host), upstream->port,
                       upstream->is_secure ? "true" : "false",
                       *path ? pool_format(pool, "      path: %s\n", quote(pool, path)) : "",
                       quote(pool, options->user), quote(pool, options->source.database));
}

static bool write_file(struct exporter *exporter, const char *part, const char *name,
                       const struct output_kind *kind, const char *content)
{
    const char *parent = pool_format(&exporter->pool, "%s/%s", exporter->folder, part);
    const char *path = pool_format(&exporter->pool, "%s/%s", parent, name);
    bool written = file_make_directories(parent)
                       ? output_write(path, kind, text_of(content), exporter->why)
                       : error_system(exporter->why, "cannot make %s", parent);
    pool_free(&exporter->pool);
    return written;
}

/* Takes over `model`. */
static bool write_model(struct exporter *exporter, const char *part, const char *stem,
                        json_t *model)
{
    struct pool *pool = &exporter->pool;
    const char *text = pool_keep(pool, json_dumps(model, JSON_INDENT(2)));
    json_decref(model);
    return write_file(exporter, part, pool_format(pool, "%s.json", stem),
                      strcmp(part, "library") == 0 ? &panel_kind : &dashboard_kind,
                      pool_format(pool, "%s\n", text));
}

static bool write_provider(struct exporter *exporter, const char *path)
{
    struct pool *pool = &exporter->pool;
    const char *whole = pool_keep(pool, realpath(exporter->folder, NULL));
    if (!whole)
        return error_system(exporter->why, "cannot find %s", exporter->folder);
    return write_file(
        exporter, "provisioning/dashboards", "jobvitals.yaml", &settings_kind,
        pool_format(pool,
                    HEADING "providers:\n"
                            "  - name: jobvitals\n"
                            "    type: file\n"
                            "    folder: jobvitals\n"
                            "    allowUiUpdates: true\n"
                            "    options:\n"
                            "      path: %s\n",
                    quote(pool, path ? path : pool_format(pool, "%s/dashboards", whole))));
}

bool grafana_export(const struct library *library, const struct grafana_export *options,
                    const char *folder, struct error *why)
{
    struct exporter exporter = {.folder = folder, .why = why};
    struct grafana_context context = {options->source, GRAFANA_IN_LIBRARY, &exporter.pool};
    bool sound =
        write_model(&exporter, "dashboards", "host", grafana_host_dashboard(context, library)) &&
        write_model(&exporter, "dashboards", "fleet", grafana_fleet_dashboard(context, options)) &&
        write_model(&exporter, "dashboards", "job", grafana_job_dashboard(context, library));
    EACH (panel, library->panels)
        sound =
            sound && write_model(&exporter, "library", panel->key, grafana_panel(&context, panel));
    return sound &&
           write_file(&exporter, "provisioning/datasources", "jobvitals.yaml", &settings_kind,
                      describe_source(&exporter.pool, options)) &&
           write_provider(&exporter, options->dashboards_path);
}
