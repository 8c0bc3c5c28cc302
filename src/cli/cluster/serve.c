/* jobvitals serve: the dashboards of a folder of recordings, or of ClickHouse. */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/database.h"
#include "cli/cluster/secret.h"
#include "cluster/clickhouse/store.h"
#include "cluster/folder/store.h"
#include "cluster/server/saved.h"
#include "cluster/server/server.h"

#define DEFAULT_PORT "8471"
#define GRACE_S 5

// clang-format off
static const char help[] =
    "Usage: jobvitals serve (--dir DIR | --clickhouse URL) [OPTION]...\n\n"
    "Serves the dashboards and their JSON API, until SIGTERM or Ctrl-C. Whoever asks needs the\n"
    "token: $JOBVITALS_TOKEN, or else a random one in the address that is printed.\n\n"
    "      --dir DIR                        an agent's folder, or any folder of recordings\n"
    DATABASE_HELP
    "      --listen ADDR:PORT               (default: 127.0.0.1:" DEFAULT_PORT ", or any free port)\n"
    "      --allow-host NAME                a further name by which browsers reach it; repeatable\n"
    "      --dashboards DIR                 where edited dashboards are saved\n"
    "                                       (default: ~/.local/share/jobvitals/dashboards)\n"
    "      --gpu-hour-price AMOUNT          for the cost of idle GPUs (default: 2)\n"
    "      --currency SIGN                  such as EUR (default: $)\n"
    "      --timeout SECONDS                the longest that a request may take (default: 30)\n"
    "      --config DIR                     a further folder with a panels.yaml or findings.yaml\n";
// clang-format on

enum serve_option {
    OPTION_DIR = 0x200,
    OPTION_LISTEN,
    OPTION_ALLOW_HOST,
    OPTION_DASHBOARDS,
    OPTION_PRICE,
    OPTION_CURRENCY,
    OPTION_TIMEOUT,
    OPTION_CONFIG,
};

static const struct option long_options[] = {
    {"dir", required_argument, NULL, OPTION_DIR},
    {"listen", required_argument, NULL, OPTION_LISTEN},
    {"allow-host", required_argument, NULL, OPTION_ALLOW_HOST},
    {"dashboards", required_argument, NULL, OPTION_DASHBOARDS},
    {"gpu-hour-price", required_argument, NULL, OPTION_PRICE},
    {"currency", required_argument, NULL, OPTION_CURRENCY},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"config", required_argument, NULL, OPTION_CONFIG},
    DATABASE_OPTIONS,
    {"help", no_argument, NULL, 'h'},
    {0}};

struct wishes {
    const char *folder, *listen, *config;
    struct database database;
    struct server_options server;
    struct api api;
};

static double parse_number(const char *what, double least, double most)
{
    char *end;
    double number = strtod(optarg, &end);
    if (!*optarg || *end || !(number >= least && number <= most))
        cli_usage_error("the %s \"%s\" is not a number from %g to %.0f", what, optarg, least, most);
    return number;
}

static void take_option(struct wishes *wishes, int option)
{
    switch (option) {
    case OPTION_DIR:
        wishes->folder = optarg;
        break;
    case OPTION_LISTEN:
        wishes->listen = optarg;
        break;
    case OPTION_ALLOW_HOST:
        *ARRAY_ADD(wishes->server.host_names) = alloc_string(optarg);
        break;
    case OPTION_DASHBOARDS:
        if (!*optarg)
            cli_usage_error("--dashboards needs a folder's name");
        wishes->api.saved_folder = optarg;
        break;
    case OPTION_PRICE:
        wishes->api.gpu_hour_price = parse_number("price", 0, API_HIGHEST_PRICE);
        break;
    case OPTION_CURRENCY:
        wishes->api.currency = optarg;
        break;
    case OPTION_TIMEOUT:
        wishes->server.timeout_ns = llround(parse_number("timeout", 0.1, 3600) * NS_PER_SECOND);
        break;
    case OPTION_CONFIG:
        wishes->config = optarg;
        break;
    default:
        database_take_option(&wishes->database, option);
    }
}

static struct store *open_folder(const struct wishes *wishes)
{
    struct error why;
    json_t *thresholds = cli_load_thresholds(wishes->config);
    struct store *store = store_open_folder(wishes->folder, thresholds, &why);
    json_decref(thresholds);
    if (!store)
        cli_fail(&why);
    return store;
}

/* On a login node, someone else may have the default port. */
static int listen_at(const char *wanted, struct address *address)
{
    struct error why;
    if (!address_parse(address, wanted ? wanted : DEFAULT_PORT, &why))
        cli_usage_error("%s", why.text);
    int fd = address_listen(address, &why);
    if (fd < 0 && !wanted && address_parse(address, "0", &why))
        fd = address_listen(address, &why);
    if (fd < 0)
        cli_fail(&why);
    return fd;
}

/* A token that was given is not printed, as a service's output goes to a log. */
static void announce(const struct server *server, const struct server_options *options)
{
    char *place = address_text(&options->address);
    if (!server_is_on_loopback(server))
        cli_warn("%s is open to the network, and HTTP does not hide the token; prefer an SSH "
                 "tunnel, or a proxy with TLS",
                 place);
    if (options->token)
        printf("Dashboards: http://%s/ (sign in with $JOBVITALS_TOKEN)\n", place);
    else
        printf("Dashboards: http://%s/?token=%s\n", place, server_token(server));
    fflush(stdout);
    free(place);
}

/* False if a query still runs. */
static bool serve(int socket_fd, struct wishes *wishes)
{
    struct error why;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    struct server *server = server_start(socket_fd, &wishes->server, &wishes->api, &why);
    if (!server)
        cli_fail(&why);
    announce(server, &wishes->server);
    while (sigtimedwait(&stops, NULL, &(struct timespec){.tv_sec = 1}) < 0)
        server_tend(server);
    return server_stop(server);
}

int command_serve(int argc, char **argv)
{
    /* No header could carry blanks at its ends. */
    char *token = text_trim(secret_read("token", NULL, "JOBVITALS_TOKEN"));
    char *default_folder = saved_default_folder();
    struct library library = {0};
    struct wishes wishes = {
        .server = {.token = *token ? token : NULL, .timeout_ns = 30 * NS_PER_SECOND},
        .api = {.library = &library,
                .saved_folder = default_folder,
                .gpu_hour_price = 2,
                .currency = "$"}};
    for (int option; (option = cli_next_option(argc, argv, "", long_options, help)) != -1;)
        take_option(&wishes, option);
    if (optind < argc || !wishes.folder == !wishes.database.options.url)
        cli_usage_error("give either --dir DIR or --clickhouse URL");
    int socket_fd = listen_at(wishes.listen, &wishes.server.address);
    struct error why;
    if (!library_load(&library, wishes.config, &why))
        cli_fail(&why);
    /* A query that nobody waits for any more should soon give up its place. */
    wishes.database.options.timeout_s = (int)(wishes.server.timeout_ns / NS_PER_SECOND) + GRACE_S;
    struct clickhouse *client = database_open(&wishes.database);
    wishes.api.store = client ? store_open_clickhouse(client) : open_folder(&wishes);
    if (!serve(socket_fd, &wishes))
        cli_exit(EXIT_SUCCESS);
    wishes.api.store->methods->close(wishes.api.store);
    if (client)
        clickhouse_close(client);
    library_free(&library);
    string_list_free(&wishes.server.host_names);
    free(default_folder);
    free(token);
    return EXIT_SUCCESS;
}
