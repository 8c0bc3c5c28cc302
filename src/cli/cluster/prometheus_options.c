#include "cli/cluster/prometheus_options.h"

#include <string.h>

#include "cli/cli.h"
#include "cli/cluster/secret.h"

/* Every user of the node can read a command line. */
static void hide_secrets(char *url)
{
    char *scheme_end = strstr(url, "://"), *at_sign = strrchr(url, '@');
    char *start = scheme_end && at_sign && scheme_end < at_sign ? scheme_end + strlen("://") : url;
    if (at_sign)
        memset(start, '*', (size_t)(at_sign - start));
    char *query = strchr(url, '?');
    if (query)
        memset(query + 1, '*', strcspn(query + 1, "#"));
}

void prometheus_take_option(struct prometheus_options *options, int option)
{
    struct error why;
    if (option == OPTION_SCRAPE) {
        if (!scrape_targets_add(&options->targets, optarg, &why))
            cli_usage_error("%s", why.text);
        hide_secrets(optarg);
    }
    if (option == OPTION_SCRAPE_INTERVAL)
        options->scrape.interval_ns = cli_parse_interval_ns(optarg);
    if (option == OPTION_SCRAPE_TIMEOUT)
        options->scrape.timeout_ns = cli_parse_interval_ns(optarg);
    if (option == OPTION_SCRAPE_NETRC) {
        secret_check_netrc(optarg);
        options->scrape.netrc = optarg;
    }
    if (option == OPTION_LISTEN_FOR_METRICS && !address_parse(&options->address, optarg, &why))
        cli_usage_error("--listen: %s", why.text);
}
