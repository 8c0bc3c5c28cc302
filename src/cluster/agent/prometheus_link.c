#include "cluster/agent/prometheus_link.h"

#include "base/clock.h"
#include "render/prometheus.h"

#define LONGEST_WAIT_FOR_COLLECTORS_NS (5 * NS_PER_SECOND)

static void write_metrics(void *context, struct buffer *out)
{
    const struct prometheus_link *link = context;
    ARRAY(struct prometheus_source) sources = {0};
    *ARRAY_ADD(sources) = (struct prometheus_source){link->node, NULL};
    EACH (job, link->jobs->running)
        *ARRAY_ADD(sources) =
            (struct prometheus_source){sampler_snapshot((*job)->sampler), (*job)->found.id};
    prometheus_write_sources(out, sources.items, sources.count);
    free(sources.items);
}

static bool start_listening(struct prometheus_link *link, struct address address, struct error *why)
{
    if (!(link->exposition = exposition_start(&address, write_metrics, link, why)))
        return false;
    char *text = address_text(&address);
    link->jobs->say("serving http://%s/metrics", text);
    free(text);
    return true;
}

bool prometheus_link_open(struct prometheus_link *link, const struct prometheus_options *options,
                          int64_t interval_ns, const struct jobs *jobs, struct error *why)
{
    struct scrape_options scrape = options->scrape;
    scrape.interval_ns = scrape.interval_ns ? scrape.interval_ns : interval_ns;
    *link = (struct prometheus_link){.jobs = jobs};
    if ((!options->address.size || start_listening(link, options->address, why)) &&
        (link->scraper = scraper_start(&options->targets, &scrape, jobs->say, why)))
        return true;
    prometheus_link_close(link);
    return false;
}

/* Until the node's collectors have answered, it is not known what an exporter only repeats. */
void prometheus_link_sample(struct prometheus_link *link, struct sampler *node)
{
    link->node = sampler_snapshot(node);
    link->is_recording |= sampler_has_heard_all(node) ||
                          link->node->time_us >= LONGEST_WAIT_FOR_COLLECTORS_NS / NS_PER_US;
    if (link->is_recording)
        scraper_record(link->scraper, sampler_snapshot(node));
    if (link->exposition)
        exposition_expire(link->exposition);
}

int prometheus_link_fd(const struct prometheus_link *link)
{
    return link->exposition ? exposition_fd(link->exposition) : -1;
}

void prometheus_link_detach(struct prometheus_link *link)
{
    scraper_detach(link->scraper);
    link->is_recording = false;
    link->node = NULL;
}

void prometheus_link_close(struct prometheus_link *link)
{
    if (link->scraper)
        scraper_stop(link->scraper);
    if (link->exposition)
        exposition_stop(link->exposition);
}
