#include "cluster/scrape/pcm.h"

#include <ctype.h>

#include "query/levels.h"

/* For the thermal headroom, and for the cache's occupancy. */
#define INVALID_SIGNED (-0x1p31)
#define INVALID_UNSIGNED 0x1p64

static bool label_is(const struct scraped *sample, const char *name, const char *const *values)
{
    const char *value = scraped_label(sample->labels, name);
    return value && text_is_among(text_of(value), values);
}

bool pcm_owns(const struct scraped *sample, const struct mapping *row)
{
    return isupper((unsigned char)*sample->name) &&
           (scraped_label(sample->labels, "socket") ||
            scraped_label(sample->labels, "aggregate")) &&
           (row || label_is(sample, "source", LABELS("core", "uncore")));
}

bool pcm_add(struct scrape_result *result, struct scraped sample, const struct mapping *row,
             struct error *why)
{
    const char *socket = scraped_label(sample.labels, "socket");
    bool by_socket = row && row->quirk == MAPPING_BY_SOCKET;
    bool is_of_system = label_is(&sample, "aggregate", LABELS("system"));
    bool is_kept =
        by_socket ? socket && !is_of_system && !scraped_label(sample.labels, "core") : is_of_system;
    double number = sample.value.number;
    if (!is_kept || (row && row->quirk == MAPPING_DROPPED) || number == INVALID_SIGNED ||
        number == INVALID_UNSIGNED)
        return true;
    if (!row || row->metric == METRIC_COUNT)
        return scrape_result_add(result, &sample, why);
    /* PCM counts from its own start, and stays at 0 for what the CPU does not offer. */
    if (number == 0)
        return true;
    const char *const *of_socket = LABELS("index", socket);
    const char *const *of_system = LABELS("level", LEVEL_SYSTEM, row->label, row->value);
    sample = mapping_apply(row, sample.value);
    sample.labels = by_socket ? of_socket : of_system;
    return scrape_result_add(result, &sample, why);
}
