/* Writes the folder of `grafana export`: the models, and the files that provision them. */
#include <string.h>

#include "base/file.h"
#include "cluster/clickhouse/client.h"
#include "cluster/grafana/dashboard.h"

#define HEADING "# Written by `jobvitals grafana export`.\napiVersion: 1\n"

bool grafana_parse_upstream(struct grafana_upstream *out, const char *url, struct error *why)
{
    *out = (struct grafana_upstream){0};
    if (http_url_has_secrets(url))
        return error_set(why, "ClickHouse's URL must not hold a user, a password or parameters");
    struct http_place place;
    if (!clickhouse_split_url(url, &place, why))
        return false;
    out->is_secure = place.is_secure;
    out->port = (int)place.port;
    out->host = alloc_format("%.*s", (int)place.host.length, place.host.start);
    out->path = http_base_url(place.path + (*place.path == '/'));
    return true;
}

void grafana_upstream_free(struct grafana_upstream *upstream)
{
    free(upstream->host);
    free(upstream->path);
}

/* A JSON string is one in YAML too. Grafana takes $NAME from its environment, and $$ for $. */
static void write_text(struct buffer *out, const char *key, const char *text)
{
    json_t *string = json_printable(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    buffer_printf(out, "%s: ", key);
    for (const char *at = quoted; *at; at++)
        buffer_printf(out, *at == '$' ? "$%c" : "%c", *at);
    buffer_append_byte(out, '\n');
    free(quoted);
    json_decref(string);
}

static void write_source(struct buffer *out, const struct grafana_export *options)
{
    const struct grafana_upstream *upstream = &options->upstream;
    buffer_printf(out, HEADING "datasources:\n"
                               "  - name: jobvitals\n"
                               "    type: " GRAFANA_SOURCE_TYPE "\n");
    write_text(out, "    uid", options->source.uid);
    buffer_printf(out, "    access: proxy\n"
                       "    jsonData:\n"
                       "      protocol: http\n");
    write_text(out, "      host", upstream->host);
    buffer_printf(out, "      port: %d\n      secure: %s\n", upstream->port,
                  upstream->is_secure ? "true" : "false");
    if (*upstream->path)
        write_text(out, "      path", upstream->path);
    write_text(out, "      username", options->user);
    write_text(out, "      defaultDatabase", options->source.database);
    /* With braces, Grafana would go on to expand a $ in the password. */
    buffer_printf(out, "    secureJsonData:\n"
                       "      password: $" GRAFANA_PASSWORD_VARIABLE "\n");
}

static void write_provider(struct buffer *out, const char *dashboards_path)
{
    buffer_printf(out, HEADING "providers:\n"
                               "  - name: jobvitals\n"
                               "    type: file\n"
                               "    folder: jobvitals\n"
                               "    allowUiUpdates: true\n"
                               "    options:\n");
    write_text(out, "      path", dashboards_path);
}

/* Frees `content`. */
static bool write_file(const char *folder, const char *part, const char *name,
                       struct buffer *content, struct error *why)
{
    char *parent = alloc_format("%s/%s", folder, part);
    char *path = alloc_format("%s/%s", parent, name);
    bool written = (file_make_directories(parent) || error_system(why, "cannot make %s", parent)) &&
                   file_replace(path, buffer_text(content), why);
    buffer_free(content);
    free(path);
    free(parent);
    return written;
}

/* Takes over `model`. */
static bool write_model(const char *folder, const char *part, const char *stem, json_t *model,
                        struct error *why)
{
    struct buffer content = {0};
    char *text = json_dumps(model, JSON_INDENT(2)), *name = alloc_format("%s.json", stem);
    buffer_printf(&content, "%s\n", text);
    bool written = write_file(folder, part, name, &content, why);
    free(name);
    free(text);
    json_decref(model);
    return written;
}

static bool write_provisioning(const struct grafana_export *options, const char *folder,
                               struct error *why)
{
    char *whole = realpath(folder, NULL);
    if (!whole)
        return error_system(why, "cannot find %s", folder);
    char *dashboards = alloc_format("%s/dashboards", whole);
    struct buffer source = {0}, provider = {0};
    write_source(&source, options);
    write_provider(&provider, options->dashboards_path ? options->dashboards_path : dashboards);
    bool written = write_file(folder, "provisioning/datasources", "jobvitals.yaml", &source, why) &&
                   write_file(folder, "provisioning/dashboards", "jobvitals.yaml", &provider, why);
    buffer_free(&provider);
    free(dashboards);
    free(whole);
    return written;
}

bool grafana_export(const struct library *library, const struct grafana_export *options,
                    const char *folder, struct error *why)
{
    const struct grafana_source *source = &options->source;
    struct grafana_context context = {*source, GRAFANA_IN_LIBRARY};
    bool sound =
        write_model(folder, "dashboards", "host", grafana_host_dashboard(library, source), why) &&
        write_model(folder, "dashboards", "fleet", grafana_fleet_dashboard(options), why) &&
        write_model(folder, "dashboards", "job", grafana_job_dashboard(library, source), why);
    EACH (panel, library->panels)
        sound = sound &&
                write_model(folder, "library", panel->key, grafana_panel(&context, panel), why);
    return sound && write_provisioning(options, folder, why);
}
