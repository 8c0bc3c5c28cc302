#include "cli/look.h"

#include <unistd.h>

#include "base/clock.h"

/* Enough for a GPU driver that has to start, and within Prometheus' usual 10 s for a scrape. */
#define PATIENCE_NS (8 * NS_PER_SECOND)
#define SPAN_NS (200 * NS_PER_MS)

void look_init(struct look *look, const char *root, struct collector_settings settings)
{
    *look = (struct look){.env = {.root = root,
                                  .interval_ns = NS_PER_SECOND,
                                  .patience_ns = PATIENCE_NS,
                                  .mode = JOB_NONE,
                                  .settings = settings,
                                  .monitor = getpid()}};
}

const struct snapshot *look_take(struct look *look)
{
    look->sampler = sampler_open(&look->env);
    const struct snapshot *snapshot = sampler_snapshot(look->sampler);
    if (sampler_needs_span(look->sampler)) {
        sampler_take(look->sampler, false);
        totals_add(&look->totals, snapshot);
        clock_sleep_ns(SPAN_NS);
    }
    sampler_take(look->sampler, true);
    totals_add(&look->totals, snapshot);
    return snapshot;
}

void look_free(struct look *look)
{
    sampler_close(look->sampler);
    totals_free(&look->totals);
    free(look->env.strangers.items);
}
