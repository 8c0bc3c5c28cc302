/* Time that tasks lost for want of a resource, from /proc/pressure. */
#include "collect/collector.h"

#define NONE METRIC_COUNT

/* The node's "full" line for CPUs is always zero. */
static const struct resource {
    const char *path;
    enum metric_id some, full;
} resources[] = {
    {"/proc/pressure/cpu", METRIC_PRESSURE_CPU_WAITING, NONE},
    {"/proc/pressure/io", METRIC_PRESSURE_IO_WAITING, METRIC_PRESSURE_IO_STALLED},
    {"/proc/pressure/memory", METRIC_PRESSURE_MEMORY_WAITING, METRIC_PRESSURE_MEMORY_STALLED},
    {"/proc/pressure/irq", NONE, METRIC_PRESSURE_IRQ_STALLED},
};

/* "some avg10=0.00 avg60=0.00 avg300=0.00 total=14036781" */
static void put_resource(const struct resource *resource, struct text lines, struct snapshot *out)
{
    for (struct text line; text_split(&lines, '\n', &line);) {
        enum metric_id metric =
            text_equals(text_word(&line), "some") ? resource->some : resource->full;
        text_skip_words(&line, 3);
        struct text total = text_word(&line);
        int64_t us;
        if (metric != NONE && text_skip_prefix(&total, "total=") && text_integer(&total, &us))
            snapshot_put(out, metric, NULL, us);
    }
}

static bool sample_pressure(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        if (collect_read(tick, resources[i].path, "boot Linux 4.20 or later with psi=1", why))
            put_resource(&resources[i], buffer_text(&tick->scratch), tick->out);
        else if (i == 0)
            return false;
    }
    return true;
}

const struct collector pressure_collector = {
    .name = "pressure",
    .about = "time lost waiting for CPUs, memory and I/O",
    .headline_metrics = METRICS(METRIC_PRESSURE_CPU_WAITING),
    .sample = sample_pressure,
};
