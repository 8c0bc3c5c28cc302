#include "cluster/grafana/provisioning.h"

#include "cluster/clickhouse/client.h"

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

void grafana_write_source(struct buffer *out, const struct grafana_export *options)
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

void grafana_write_provider(struct buffer *out, const char *dashboards_path)
{
    buffer_printf(out, HEADING "providers:\n"
                               "  - name: jobvitals\n"
                               "    type: file\n"
                               "    folder: jobvitals\n"
                               "    allowUiUpdates: true\n"
                               "    options:\n");
    write_text(out, "      path", dashboards_path);
}
