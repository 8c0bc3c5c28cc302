#include "query/one_shot.h"

#include "base/clock.h"

/* Enough for a GPU driver that has to start, and within Prometheus' usual 10 s for a scrape. */
#define LONGEST_WAIT_NS (8 * NS_PER_SECOND)
#define SPAN_NS (200 * NS_PER_MS)

void one_shot_init(struct one_shot *shot, const char *root, struct collector_settings settings)
{
    *shot = (struct one_shot){0};
    sampler_setup_init(&shot->setup);
    shot->setup.env.root = root;
    shot->setup.env.settings = settings;
    shot->setup.timeout_ns = LONGEST_WAIT_NS;
}

const struct snapshot *one_shot_take(struct one_shot *shot)
{
    shot->sampler = sampler_open(&shot->setup);
    const struct snapshot *snapshot = sampler_snapshot(shot->sampler);
    if (sampler_needs_span(shot->sampler)) {
        sampler_take(shot->sampler, false);
        totals_add(&shot->totals, snapshot);
        clock_sleep_ns(SPAN_NS);
    }
    sampler_take(shot->sampler, true);
    totals_add(&shot->totals, snapshot);
    return snapshot;
}

void one_shot_free(struct one_shot *shot)
{
    sampler_close(shot->sampler);
    totals_free(&shot->totals);
}
