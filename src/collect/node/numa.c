/* Each NUMA node's memory, and how often pages came from the wrong node. */
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/collector.h"
#include "collect/node/meminfo.h"

#define NODES "/sys/devices/system/node"
#define LISTING_PAUSE_NS (10 * NS_PER_SECOND)

struct numa {
    string_list nodes;
    int64_t listed_until_ns;
};

static void put_memory(struct text lines, const char *const *labels, struct snapshot *out)
{
    for (struct text line; text_split(&lines, '\n', &line);) {
        struct meminfo_line field;
        text_skip_words(&line, 2); /* "Node 0" */
        if (!meminfo_parse_line(line, &field))
            continue;
        if (field.in_kib)
            snapshot_put_member(out, METRIC_NUMA_MEMORY, field.key, labels, field.value);
        else if (text_skip_prefix(&field.key, "HugePages_"))
            snapshot_put_member(out, METRIC_NUMA_HUGE_PAGES, field.key, labels, field.value);
    }
}

static void put_events(struct text lines, const char *const *labels, struct snapshot *out)
{
    for (struct text line; text_split(&lines, '\n', &line);) {
        struct text name = text_word(&line);
        int64_t pages;
        if (text_integer(&line, &pages))
            snapshot_put_member(out, METRIC_NUMA_EVENTS, name, labels, pages);
    }
}

static bool sample_numa(void *state, struct tick *tick, struct error *why)
{
    struct numa *numa = state;
    if (tick->now_ns >= numa->listed_until_ns) {
        string_list_free(&numa->nodes);
        numa->nodes = file_list_paths("node[0-9]*", "%s" NODES, tick->env->root);
        numa->listed_until_ns = tick->now_ns + LISTING_PAUSE_NS;
    }
    EACH (node, numa->nodes) {
        const char *const *labels = LABELS("node", basename(*node) + strlen("node"));
        if (file_read_piece(&tick->scratch, "%s/meminfo", *node))
            put_memory(buffer_text(&tick->scratch), labels, tick->out);
        if (file_read_piece(&tick->scratch, "%s/numastat", *node))
            put_events(buffer_text(&tick->scratch), labels, tick->out);
    }
    return numa->nodes.count || error_coded(why, REASON_NO_HARDWARE, NODES " lists no NUMA node");
}

static void close_numa(void *state)
{
    struct numa *numa = state;
    string_list_free(&numa->nodes);
}

const struct collector numa_collector = {
    .name = "numa",
    .about = "memory of each NUMA node",
    .headline_metrics = METRICS(METRIC_NUMA_MEMORY),
    .state_bytes = sizeof(struct numa),
    .sample = sample_numa,
    .close = close_numa,
};
