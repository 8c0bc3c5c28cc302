/* jobvitals grafana: writes the dashboards for Grafana, or installs the panel library there. */
#include <string.h>

#include "cli/cluster/commands.h"
#include "cli/cluster/secret.h"
#include "cluster/clickhouse/client.h"
#include "cluster/grafana/grafana.h"
#include "cluster/http.h"

#define TOKEN_VARIABLE "GRAFANA_TOKEN"
#define USUAL_UPSTREAM "http://localhost:8123"
#define USUAL_USER "grafana"
#define USUAL_PRICE "2"
#define USUAL_CURRENCY "$"
#define HIGHEST_PRICE 1e9

static const char help[] =
    "Usage: jobvitals grafana export [OPTION]... DIR\n"
    "       jobvitals grafana install [OPTION]... URL\n\n"
    "export writes the host, fleet and job dashboards, each library panel, and the files that\n"
    "provision them. install creates or updates the library panels in the Grafana at URL, for\n"
    "\"Import from library\". Both are safe to repeat.\n\n"
    "      --config DIR                a further folder with a panels.yaml\n"
    "      --datasource UID            (default: " GRAFANA_SOURCE_UID ")\n"
    "      --clickhouse-database NAME  (default: " CLICKHOUSE_DATABASE ")\n\n"
    "For export:\n"
    "      --clickhouse URL            as Grafana reaches it (default: " USUAL_UPSTREAM ")\n"
    "      --clickhouse-user NAME      who may only read (default: " USUAL_USER "); Grafana takes\n"
    "                                  the password from its $" GRAFANA_PASSWORD_VARIABLE "\n"
    "      --dashboards-path PATH      where Grafana finds DIR/dashboards, if not there\n"
    "      --gpu-hour-price AMOUNT     what the fleet's price starts as (default: " USUAL_PRICE
    ")\n"
    "      --currency SIGN             such as EUR (default: " USUAL_CURRENCY ")\n\n"
    "For install:\n"
    "      --token-file FILE           its first line (default: $" TOKEN_VARIABLE ")\n"
    "      --folder UID                a folder of Grafana's to put them in\n"
    "      --ca FILE                   the authority to trust, in place of the system's\n";

enum setting {
    CONFIG,
    DATASOURCE,
    DATABASE,
    UPSTREAM, /* from here on for export */
    USER,
    DASHBOARDS_PATH,
    PRICE,
    CURRENCY,
    TOKEN_FILE, /* from here on for install */
    FOLDER,
    CA,
    SETTINGS,
};

#define FIRST_OPTION 0x100
#define OPTION(setting, name) [setting] = {name, required_argument, NULL, FIRST_OPTION + (setting)}

static const struct option options[] = {
    OPTION(CONFIG, "config"),
    OPTION(DATASOURCE, "datasource"),
    OPTION(DATABASE, "clickhouse-database"),
    OPTION(UPSTREAM, "clickhouse"),
    OPTION(USER, "clickhouse-user"),
    OPTION(DASHBOARDS_PATH, "dashboards-path"),
    OPTION(PRICE, "gpu-hour-price"),
    OPTION(CURRENCY, "currency"),
    OPTION(TOKEN_FILE, "token-file"),
    OPTION(FOLDER, "folder"),
    OPTION(CA, "ca"),
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const char *or_else(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

static const char *parse_uid(const char *const *given, enum setting setting)
{
    if (given[setting] && !grafana_is_uid(given[setting]))
        cli_usage_error("--%s takes a uid, as in Grafana's addresses: up to 40 letters, digits, _ "
                        "and -",
                        options[setting].name);
    return given[setting];
}

static struct grafana_source parse_source(const char *const *given)
{
    if (given[DATABASE] && !clickhouse_is_identifier(given[DATABASE]))
        cli_usage_error("the database \"%s\" must be named with letters, digits and _",
                        given[DATABASE]);
    return (struct grafana_source){or_else(parse_uid(given, DATASOURCE), GRAFANA_SOURCE_UID),
                                   or_else(given[DATABASE], CLICKHOUSE_DATABASE)};
}

static double parse_price(const char *text)
{
    char *end = NULL;
    double price = strtod(text, &end);
    if (end == text || *end || !(price >= 0 && price <= HIGHEST_PRICE))
        cli_usage_error("--gpu-hour-price takes a number like 2.50, not \"%s\"", text);
    return price;
}

static struct library load_library(const char *const *given)
{
    struct library library;
    struct error why;
    if (!library_load(&library, given[CONFIG], &why))
        cli_fail(&why);
    return library;
}

static int export_to(const char *folder, const char *const *given)
{
    struct error why;
    struct grafana_export wishes = {.source = parse_source(given),
                                    .user = or_else(given[USER], USUAL_USER),
                                    .dashboards_path = given[DASHBOARDS_PATH],
                                    .gpu_hour_price =
                                        parse_price(or_else(given[PRICE], USUAL_PRICE)),
                                    .currency = or_else(given[CURRENCY], USUAL_CURRENCY)};
    if (!grafana_parse_upstream(&wishes.upstream, or_else(given[UPSTREAM], USUAL_UPSTREAM), &why))
        cli_usage_error("%s", why.text);
    struct library library = load_library(given);
    if (!grafana_export(&library, &wishes, folder, &why))
        cli_fail(&why);
    printf("Wrote the dashboards, %zu library panels and the provisioning files to %s\n",
           library.panels.count, folder);
    library_free(&library);
    grafana_upstream_free(&wishes.upstream);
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

static int install_at(const char *url, const char *const *given)
{
    if (http_url_has_secrets(url))
        cli_usage_error("Grafana's URL must not hold a user, a password or parameters; the token "
                        "goes in $" TOKEN_VARIABLE " or --token-file");
    struct http_place place;
    struct error cause;
    if (!http_split_url(url, &place, &cause))
        cli_usage_error(
            "Grafana's URL must be like http://HOST:3000 or https://HOST/grafana, but %s",
            cause.text);
    struct grafana_install wishes = {.source = parse_source(given),
                                     .url = url,
                                     .ca_file = given[CA],
                                     .folder_uid = parse_uid(given, FOLDER)};
    char *token = text_trim(secret_read("token", given[TOKEN_FILE], TOKEN_VARIABLE));
    if (!*token)
        cli_usage_error("there is no token: make one for a service account with the role Editor, "
                        "and put it in $" TOKEN_VARIABLE " or on the first line of --token-file");
    wishes.token = token;
    struct library library = load_library(given);
    struct grafana_tally tally;
    struct error why;
    bool is_whole = grafana_install(&library, &wishes, cli_warn, &tally, &why);
    if (is_whole || tally.created || tally.updated)
        print_tally(&tally);
    if (!is_whole)
        cli_fail(&why);
    library_free(&library);
    free(token);
    return tally.refused ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_grafana(int argc, char **argv)
{
    const char *given[SETTINGS] = {0};
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;)
        given[option - FIRST_OPTION] = optarg;
    const char *action = optind < argc ? argv[optind++] : "";
    bool exports = strcmp(action, "export") == 0;
    if (!exports && strcmp(action, "install") != 0)
        cli_usage_error("say what to do: export DIR, or install URL");
    if (argc - optind != 1 || !*argv[optind])
        cli_usage_error("%s takes one %s", action, exports ? "folder" : "URL");
    for (int setting = UPSTREAM; setting < SETTINGS; setting++)
        if (given[setting] && exports != (setting < TOKEN_FILE))
            cli_usage_error("--%s is for %s", options[setting].name,
                            exports ? "install" : "export");
    return exports ? export_to(argv[optind], given) : install_at(argv[optind], given);
}
