/* jobvitals alert: hands the problems of running jobs and of hosts to Alertmanager. */
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/database.h"
#include "cli/cluster/secret.h"
#include "cli/cluster/stop_signals.h"
#include "cluster/alert/alerter.h"
#include "cluster/alert/alerts.h"

#define HINT "give either --dir DIR or --clickhouse URL"
#define QUERY_TIMEOUT_S 60
#define ROUNDS_IN_AFTER 15
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)
/* Alerts expire an hour after they were last sent. */
#define MOST_EVERY_NS (30 * LONGEST_PAUSE_NS)
#define MOST_AFTER_NS (7 * 86400 * NS_PER_SECOND)
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static struct {
    const char *folder, *config;
    word_list urls, labels;
    int64_t after_ns, every_ns;
    bool is_once;
    struct alerter_options alerter;
} given;

static bool check_url(const char *url, struct error *why)
{
    struct http_place place;
    if (http_url_has_secrets(url))
        return error_set(why, "the URL must not hold a user, a password or parameters");
    return http_split_url(url, &place, why) || error_prefix(why, "\"%s\" is no URL: ", url);
}

static bool parse_alertmanager(const struct cli_option *option, const char *text, struct error *why)
{
    return check_url(text, why) && option_parse_list(option, text, why);
}

static bool parse_dashboard(const struct cli_option *option, const char *text, struct error *why)
{
    return check_url(text, why) && option_parse_text(option, text, why);
}

static bool parse_label(const struct cli_option *option, const char *text, struct error *why)
{
    size_t length = strspn(text, LETTERS "0123456789");
    if (!strspn(text, LETTERS) || text[length] != '=' || !text[length + 1])
        return error_set(why, "\"%s\" is not NAME=VALUE, with a name of letters, digits and _",
                         text);
    char *name = alloc_format("%.*s", (int)length, text);
    bool is_free = !alerts_is_usual_label(name) || error_set(why, "jobvitals sets %s itself", name);
    free(name);
    return is_free && option_parse_list(option, text, why);
}

static const struct cli_option options[] = {
    {OPTION_FOLDER("dir", &given.folder, "the agents' folder, or any folder of recordings")},
    {OPTION_GROUP(database_options)},
    {OPTION_CUSTOM("alertmanager", "URL", &given.urls, parse_alertmanager,
                   "where to send the alerts; name each server of a cluster"),
     .is_repeatable = true},
    {OPTION_FILE("alertmanager-netrc", &given.alerter.netrc,
                 "its user and password, as in a .netrc")},
    {OPTION_FILE("alertmanager-ca", &given.alerter.ca_file,
                 "the certificate authority to trust for it")},
    {OPTION_DURATION("after", &given.after_ns, "for how long a problem must have held"),
     .by_default = "15m"},
    {OPTION_DURATION("every", &given.every_ns,
                     "the pause between two rounds (default: a minute, or a fifteenth of --after "
                     "if that is less)")},
    {OPTION_FLAG("once", &given.is_once, "raise and resolve alerts once, and exit")},
    {OPTION_CUSTOM("dashboard", "URL", &given.alerter.dashboard, parse_dashboard,
                   "where users reach `jobvitals serve`, for the alerts' links"),
     .by_default = "http://localhost:8471"},
    {OPTION_CUSTOM("label", "NAME=VALUE", &given.labels, parse_label,
                   "a further label for every alert"),
     .is_repeatable = true},
    {OPTION_CONFIG(&given.config, "findings.yaml")},
    {0},
};

static void check_options(void)
{
    struct error why;
    if (!given.folder == !database_is_given())
        cli_usage_error(HINT);
    if (!given.urls.count)
        cli_usage_error("give --alertmanager URL, such as http://localhost:9093");
    if (given.after_ns > MOST_AFTER_NS)
        cli_usage_error("--after: it can be at most 7d");
    if (given.every_ns > MOST_EVERY_NS)
        cli_usage_error("--every: it can be at most 30m, since alerts expire after an hour");
    if (!http_check_authority(given.alerter.ca_file, &why))
        cli_fail(&why);
    if (given.alerter.netrc)
        secret_check_netrc(given.alerter.netrc);
}

static json_t *make_labels(void)
{
    json_t *labels = json_object();
    EACH (label, given.labels) {
        char *name = alloc_string(*label), *value = strchr(name, '=');
        *value++ = '\0';
        json_put_string(labels, name, value);
        free(name);
    }
    return labels;
}

PRINTF_LIKE(1) static void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

/* The alerts are left firing, since their problems have not ended. A round can wait for minutes on
 * a server or a mount that hangs, and has nothing to save. */
static void run_until_signal(struct alerter *alerter)
{
    int64_t usual_ns = min64(given.after_ns / ROUNDS_IN_AFTER, LONGEST_PAUSE_NS);
    do {
        stop_signals_exit_at_once();
        alerter_run_round(alerter);
        stop_signals_hold();
    } while (!stop_signals_wait(given.every_ns ? given.every_ns : max64(usual_ns, NS_PER_SECOND)));
}

static int alert(struct operands none)
{
    (void)none;
    check_options();
    struct clickhouse *client = database_open(QUERY_TIMEOUT_S);
    json_t *thresholds = cli_load_thresholds(given.config);
    struct alerter_options *chosen = &given.alerter;
    chosen->source =
        client ? alert_source_of_clickhouse(client) : alert_source_of_folder(given.folder);
    chosen->thresholds = thresholds;
    chosen->after_s = (double)given.after_ns / NS_PER_SECOND;
    chosen->urls = given.urls.items;
    chosen->url_count = given.urls.count;
    chosen->labels = make_labels();
    chosen->warn = cli_warn;
    chosen->tell = print_line;
    struct alerter *alerter = alerter_open(chosen);
    bool works = !given.is_once || alerter_run_round(alerter);
    if (!given.is_once)
        run_until_signal(alerter);
    alerter_close(alerter);
    chosen->source->close(chosen->source);
    if (client)
        clickhouse_close(client);
    json_decref(chosen->labels);
    json_decref(thresholds);
    return works ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct cli_command alert_command = {
    .usage = "(--dir DIR | --clickhouse URL) --alertmanager URL [OPTION]...",
    .about = "Tells Prometheus' Alertmanager of idle GPUs, stalled jobs, memory that will reach "
             "its limit, lost GPUs, ECC errors and silent hosts, until SIGTERM or Ctrl-C. It "
             "resolves each alert when its problem has ended.",
    .options = options,
    .operands = {.hint = HINT},
    .run = alert,
};
