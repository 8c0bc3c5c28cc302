/* ZFS's cache, the ARC. The kernel counts it as memory in use, not as page cache. */
#include <fnmatch.h>

#include "collect/collector.h"

static const char *const event_patterns[] = {
    "*hits",   "*misses", "*_miss",          "*_skip",        "*_count",
    "deleted", "evict_*", "hash_collisions", "l2_read_bytes", "l2_write_bytes"};

static bool counts_events(struct text word)
{
    char name[64];
    text_copy(word, name, sizeof name);
    for (size_t i = 0; i < COUNT_OF(event_patterns); i++)
        if (fnmatch(event_patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* Two lines of heading, then "NAME TYPE VALUE". */
static bool sample_zfs(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    if (!collect_read(tick, "/proc/spl/kstat/zfs/arcstats", NULL, why))
        return false;
    struct text lines = buffer_text(&tick->scratch), line;
    text_split(&lines, '\n', &line);
    while (text_split(&lines, '\n', &line)) {
        struct text name = text_word(&line);
        int64_t type, value;
        if (text_integer(&line, &type) && text_integer(&line, &value))
            snapshot_put_member(tick->out,
                                counts_events(name) ? METRIC_ZFS_ARC_EVENTS : METRIC_ZFS_ARC_STATE,
                                name, NULL, value);
    }
    return true;
}

const struct collector zfs_collector = {
    .name = "zfs",
    .about = "size and hits of ZFS's cache",
    .headline_metrics = METRICS(METRIC_ZFS_ARC_STATE),
    .sample = sample_zfs,
};
