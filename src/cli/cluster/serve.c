/* jobvitals serve: the dashboards of a folder of recordings, or of ClickHouse. */
#include <string.h>

#include "base/clock.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/database.h"
#include "cli/cluster/secret.h"
#include "cli/cluster/stop_signals.h"
#include "cli/panels.h"
#include "cluster/clickhouse/store.h"
#include "cluster/folder/store.h"
#include "cluster/server/saved.h"
#include "cluster/server/server.h"

#define GRACE_S 5
#define HINT "give either --dir DIR or --clickhouse URL"

static struct {
    const char *folder, *config;
    bool has_address;
    word_list host_names, admins;
    struct server_options server;
    struct api api;
} given;

static const struct cli_option options[] = {
    {OPTION_FOLDER("dir", &given.folder, "an agent's folder, or any folder of recordings")},
    {OPTION_GROUP(database_options)},
    {OPTION_LISTEN(&given.server.address, "where to serve; if the default is taken, any free port"),
     .by_default = "127.0.0.1:8471", .given = &given.has_address},
    {OPTION_LIST("allow-host", "NAME", &given.host_names,
                 "a further name by which browsers reach it")},
    {OPTION_TEXT("user-header", "NAME", &given.server.sign_on.user_header,
                 "the header in which a proxy with the token names the signed-in user, who then "
                 "sees only their own jobs")},
    {OPTION_LIST("admin", "USER", &given.admins,
                 "with --user-header, a user who sees all jobs and hosts")},
    {OPTION_FOLDER("dashboards", &given.api.saved_folder,
                   "where edited dashboards are saved (default: "
                   "~/.local/share/jobvitals/dashboards)")},
    {OPTION_GPU_HOUR_PRICE(&given.api.gpu_hour_price)},
    {OPTION_CURRENCY(&given.api.currency)},
    {OPTION_SECONDS("timeout", &given.server.timeout_ns, 0.1, 3600,
                    "the longest that a request may take"),
     .by_default = "30"},
    {OPTION_CONFIG(&given.config, "panels.yaml, plots.yaml or findings.yaml")},
    {0},
};

static struct store *open_folder(void)
{
    struct error why;
    json_t *thresholds = cli_load_thresholds(given.config);
    struct store *store = store_open_folder(given.folder, thresholds, &why);
    json_decref(thresholds);
    if (!store)
        cli_fail(&why);
    return store;
}

/* On a login node, someone else may have the default port. */
static int open_socket(void)
{
    struct address *address = &given.server.address;
    struct error why;
    int fd = address_listen(address, &why);
    if (fd < 0 && !given.has_address && address_parse(address, "0", &why))
        fd = address_listen(address, &why);
    if (fd < 0)
        cli_fail(&why);
    return fd;
}

/* A token that was given is not printed, as a service's output goes to a log. */
static void print_address(const struct server *server)
{
    char *place = address_text(&given.server.address);
    if (!server_guard(server)->is_on_loopback)
        cli_warn("%s is open to the network, and HTTP does not hide the token; prefer an SSH "
                 "tunnel, or a proxy with TLS",
                 place);
    if (given.server.token && given.server.sign_on.user_header)
        printf("Dashboards: http://%s/ (for a proxy that sends $JOBVITALS_TOKEN and %s)\n", place,
               given.server.sign_on.user_header);
    else if (given.server.token)
        printf("Dashboards: http://%s/ (sign in with $JOBVITALS_TOKEN)\n", place);
    else
        printf("Dashboards: http://%s/?token=%s\n", place, server_guard(server)->token);
    fflush(stdout);
    free(place);
}

/* False if a query still runs. */
static bool serve_until_signal(int socket_fd)
{
    struct error why;
    stop_signals_hold();
    struct server *server = server_start(socket_fd, &given.server, &given.api, &why);
    if (!server)
        cli_fail(&why);
    print_address(server);
    while (!stop_signals_wait(NS_PER_SECOND))
        server_expire_connections(server);
    return server_stop(server);
}

static void read_sign_on(struct sign_on *sign_on)
{
    struct error why;
    if (given.admins.count && !sign_on->user_header)
        cli_usage_error(
            "--admin needs --user-header; without that, whoever has the token sees all jobs");
    if (sign_on->user_header && !viewer_check_header_name(sign_on->user_header, &why))
        cli_usage_error("--user-header: %s", why.text);
    EACH (admin, given.admins)
        if (!**admin || strchr(*admin, ','))
            cli_usage_error("--admin: \"%s\" is no user's name; repeat the option for each admin",
                            *admin);
    sign_on->admins = (const char *const *)given.admins.items;
    sign_on->admin_count = given.admins.count;
}

static int serve(struct operands none)
{
    (void)none;
    if (!given.folder == !database_is_given())
        cli_usage_error(HINT);
    read_sign_on(&given.server.sign_on);
    /* No header could carry blanks at its ends. */
    char *token = text_trim(secret_read("token", NULL, "JOBVITALS_TOKEN"));
    given.server.token = *token ? token : NULL;
    EACH (name, given.host_names)
        *ARRAY_ADD(given.server.host_names) = alloc_string(*name);
    if (!given.api.saved_folder)
        given.api.saved_folder = saved_default_folder();
    int socket_fd = open_socket();
    static struct library library;
    library = panels_load(LIBRARY_OF_DASHBOARDS, given.config);
    given.api.library = &library;
    /* A query that nobody waits for any more should soon give up its place. */
    struct clickhouse *client =
        database_open((int)(given.server.timeout_ns / NS_PER_SECOND) + GRACE_S);
    given.api.store = client ? store_open_clickhouse(client) : open_folder();
    if (!serve_until_signal(socket_fd))
        return EXIT_SUCCESS;
    given.api.store->methods->close(given.api.store);
    if (client)
        clickhouse_close(client);
    library_free(&library);
    free(token);
    return EXIT_SUCCESS;
}

const struct cli_command serve_command = {
    .usage = "(--dir DIR | --clickhouse URL) [OPTION]...",
    .about = "Serves the dashboards and their JSON API, until SIGTERM or Ctrl-C. Whoever asks "
             "needs the token: $JOBVITALS_TOKEN, or else a random one in the address that is "
             "printed.",
    .options = options,
    .operands = {.hint = HINT},
    .run = serve,
};
