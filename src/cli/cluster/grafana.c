/* jobvitals grafana: writes the dashboards for Grafana, or installs the panel library there. */
#include "cluster/grafana/grafana.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/secret.h"
#include "cli/panels.h"
#include "cluster/clickhouse/client.h"

#define TOKEN_VARIABLE "GRAFANA_TOKEN"
#define EXPORT_HINT "export takes one folder"

static struct {
    const char *config, *token_file;
    struct grafana_source source;
    struct grafana_export export;
    struct grafana_install install;
} given;

static bool parse_uid(const struct cli_option *option, const char *text, struct error *why)
{
    *option->place.text = text;
    return grafana_is_uid(text) ||
           error_set(why, "it takes a uid, as in Grafana's addresses: up to 40 letters, digits, _ "
                          "and -");
}

static bool parse_upstream(const struct cli_option *option, const char *text, struct error *why)
{
    if (http_url_has_secrets(text))
        return error_set(why, "ClickHouse's URL must not hold a user, a password or parameters");
    return clickhouse_split_url(text, option->place.other, why);
}

static const struct cli_option options[] = {
    {OPTION_CONFIG(&given.config, "panels.yaml or plots.yaml")},
    {OPTION_CUSTOM("datasource", "UID", &given.source.uid, parse_uid,
                   "the data source that the panels read"),
     .by_default = GRAFANA_SOURCE_UID},
    {OPTION_DATABASE(&given.source.database)},
    {0},
};

static const struct cli_option export_options[] = {
    {OPTION_HEADING("For export:")},
    {OPTION_CUSTOM("clickhouse", "URL", &given.export.upstream, parse_upstream,
                   "as Grafana reaches it"),
     .by_default = "http://localhost:8123"},
    {OPTION_TEXT("clickhouse-user", "NAME", &given.export.user,
                 "a user who may only read; Grafana takes the password from its "
                 "$" GRAFANA_PASSWORD_VARIABLE),
     .by_default = "grafana"},
    {OPTION_TEXT("dashboards-path", "PATH", &given.export.dashboards_path,
                 "where Grafana finds DIR/dashboards, if not there"),
     .kind = WORD_FOLDER},
    {OPTION_GPU_HOUR_PRICE(&given.export.gpu_hour_price)},
    {OPTION_CURRENCY(&given.export.currency)},
    {0},
};

static const struct cli_option install_options[] = {
    {OPTION_HEADING("For install:")},
    {OPTION_FILE("token-file", &given.token_file,
                 "its first line is the token (default: $" TOKEN_VARIABLE ")")},
    {OPTION_CUSTOM("folder", "UID", &given.install.folder_uid, parse_uid,
                   "a folder of Grafana's to put them in")},
    {OPTION_FILE("ca", &given.install.ca_file, "the authority to trust, in place of the system's")},
    {0},
};

static int export_files(struct operands folders)
{
    const char *folder = folders.items[0];
    if (!*folder)
        cli_usage_error(EXPORT_HINT);
    given.export.source = given.source;
    struct error why;
    struct library library = panels_load(LIBRARY_OF_DASHBOARDS, given.config);
    if (!grafana_export(&library, &given.export, folder, &why))
        cli_fail(&why);
    printf("Wrote the dashboards, %zu library panels and the provisioning files to %s\n",
           library.panels.count, folder);
    library_free(&library);
    return EXIT_SUCCESS;
}

static void print_tally(const struct grafana_tally *tally)
{
    printf("Library panels: %zu created, %zu updated, %zu unchanged", tally->created,
           tally->updated, tally->unchanged);
    if (tally->refused)
        printf(", %zu refused", tally->refused);
    if (tally->obsolete)
        printf("; %zu installed earlier and no longer in the library, left in place",
               tally->obsolete);
    printf("\n");
}

static int install_panels(struct operands urls)
{
    const char *url = urls.items[0];
    if (http_url_has_secrets(url))
        cli_usage_error("Grafana's URL must not hold a user, a password or parameters; the token "
                        "goes in $" TOKEN_VARIABLE " or --token-file");
    struct http_place place;
    struct error cause;
    if (!http_split_url(url, &place, &cause))
        cli_usage_error(
            "Grafana's URL must be like http://HOST:3000 or https://HOST/grafana, but %s",
            cause.text);
    char *token = text_trim(secret_read("token", given.token_file, TOKEN_VARIABLE));
    if (!*token)
        cli_usage_error("there is no token: make one for a service account with the role Editor, "
                        "and put it in $" TOKEN_VARIABLE " or on the first line of --token-file");
    given.install.source = given.source;
    given.install.url = url;
    given.install.token = token;
    struct library library = panels_load(LIBRARY_OF_DASHBOARDS, given.config);
    struct grafana_tally tally;
    struct error why;
    bool is_whole = grafana_install(&library, &given.install, cli_warn, &tally, &why);
    if (is_whole || tally.created || tally.updated)
        print_tally(&tally);
    if (!is_whole)
        cli_fail(&why);
    library_free(&library);
    free(token);
    return tally.refused ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct cli_command actions[] = {
    {"export", "[OPTION]... DIR", "write the files for Grafana to provision",
     .options = export_options, .operands = {1, 1, EXPORT_HINT, .kind = WORD_FOLDER},
     .run = export_files},
    {"install", "[OPTION]... URL", "put the library panels into a Grafana",
     .options = install_options, .operands = {1, 1, .hint = "install takes one URL"},
     .run = install_panels},
    {0},
};

const struct cli_command grafana_command = {
    .about = "export writes the host, fleet and job dashboards, each library panel, and the files "
             "that provision them. install creates or updates the library panels in the Grafana at "
             "URL, for \"Import from library\". Both are safe to repeat.",
    .options = options,
    .operands = {.hint = "say what to do: export DIR, or install URL"},
    .actions = actions,
};
