/* The agent's flags for scraping and for listening. */
#pragma once

#include "cluster/agent/prometheus_link.h"

enum {
    OPTION_SCRAPE = 0x380,
    OPTION_SCRAPE_INTERVAL,
    OPTION_SCRAPE_TIMEOUT,
    OPTION_SCRAPE_NETRC,
    OPTION_LISTEN_FOR_METRICS,
};

// clang-format off
#define PROMETHEUS_LONG_OPTIONS \
    {"scrape", required_argument, NULL, OPTION_SCRAPE}, \
    {"scrape-interval", required_argument, NULL, OPTION_SCRAPE_INTERVAL}, \
    {"scrape-timeout", required_argument, NULL, OPTION_SCRAPE_TIMEOUT}, \
    {"scrape-netrc", required_argument, NULL, OPTION_SCRAPE_NETRC}, \
    {"listen", required_argument, NULL, OPTION_LISTEN_FOR_METRICS}

#define PROMETHEUS_HELP \
    "      --scrape URL        also record this Prometheus exporter; may be repeated\n" \
    "      --scrape-interval SECONDS  time between scrapes (default: that between samples)\n" \
    "      --scrape-timeout SECONDS   the most that one may take (default 5)\n" \
    "      --scrape-netrc FILE        the exporters' users and passwords, as in a .netrc\n" \
    "      --listen [ADDR:]PORT       serve /metrics; without ADDR, on loopback\n"
// clang-format on

/* Takes optarg if the option is one of these. A mistake is a usage error. */
void prometheus_take_option(struct prometheus_options *options, int option);
