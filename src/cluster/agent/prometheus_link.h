/* Ties scraping and listening to the agent's samplers. Without either, it does nothing. */
#pragma once

#include "cluster/agent/jobs.h"
#include "cluster/exposition.h"
#include "cluster/scrape/scraper.h"

/* Zero asks for nothing. Without an interval, it scrapes at each sample. */
struct prometheus_options {
    scrape_target_list targets;
    struct scrape_options scrape;
    struct address address; /* to listen on */
};

struct prometheus_link {
    struct scraper *scraper;
    struct exposition *exposition; /* may be NULL */
    const struct jobs *jobs;
    const struct snapshot *node;
    bool is_recording;
};

/* `link` must stay where it is, and `options` and `jobs` must outlive it. */
bool prometheus_link_open(struct prometheus_link *link, const struct prometheus_options *options,
                          int64_t interval_ns, const struct jobs *jobs, struct error *why);
/* Call just after each of the node's samples. */
void prometheus_link_sample(struct prometheus_link *link, struct sampler *node);
/* When this can be read, call exposition_serve. -1 if nothing listens. */
int prometheus_link_fd(const struct prometheus_link *link);
/* Call before the node's sampler is closed. */
void prometheus_link_detach(struct prometheus_link *link);
void prometheus_link_close(struct prometheus_link *link);
