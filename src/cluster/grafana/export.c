/* Writes the folder of `grafana export`. */
#include <string.h>

#include "base/file.h"
#include "cluster/grafana/dashboard.h"
#include "cluster/grafana/provisioning.h"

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
    grafana_write_source(&source, options);
    grafana_write_provider(&provider,
                           options->dashboards_path ? options->dashboards_path : dashboards);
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
