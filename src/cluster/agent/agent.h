/* Samples the node and its jobs into rotating recordings, until it is told to stop. */
#pragma once

#include "cluster/address.h"
#include "cluster/agent/folder.h"
#include "cluster/scrape/scraper.h"
#include "config/collectors.h"
#include "profile/stack_channel.h"
#include "scheduler/finder.h"

_Static_assert(JOB_ID_SIZE <= STACK_JOB_SIZE, "the finder names the jobs of stacks");

/* Zero asks for nothing. Without an interval, it scrapes at each sample. */
struct prometheus_options {
    scrape_target_list targets;
    struct scrape_options scrape;
    struct address address; /* to listen on */
};

struct agent_options {
    const char *directory, *host;
    const char *root; /* holds proc/ and sys/; "" for this machine */
    int64_t interval_ns, rotation_ns;
    struct folder_limits limits;
    struct collector_settings settings;
    struct finder *finder;
    bool profiles;
    struct profile_options profile;
    struct prometheus_options prometheus;
    struct shipper_options shipping;
    say_function *say;
};

/* Returns after SIGINT, SIGTERM or SIGHUP. False if it could not start, or finish its files. */
bool agent_run(const struct agent_options *options, struct error *why);
