/* Each NUMA node's memory, and how often pages came from the wrong node. */
#include <string.h>

#include "base/file.h"
#include "collect/collector.h"
#include "collect/node/meminfo.h"

#define NODES "/sys/devices/system/node"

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
    (void)state;
    string_list nodes = file_list_paths("node[0-9]*", "%s" NODES, tick->env->root);
    EACH (node, nodes) {
        const char *const *labels = LABELS("node", basename(*node) + strlen("node"));
        if (file_read_piece(&tick->scratch, "%s/meminfo", *node))
            put_memory(buffer_text(&tick->scratch), labels, tick->out);
        if (file_read_piece(&tick->scratch, "%s/numastat", *node))
            put_events(buffer_text(&tick->scratch), labels, tick->out);
    }
    bool found = nodes.count;
    string_list_free(&nodes);
    return found || error_coded(why, REASON_NO_HARDWARE, NODES " lists no NUMA node");
}

const struct collector numa_collector = {
    .name = "numa",
    .about = "memory of each NUMA node",
    .headline_metrics = METRICS(METRIC_NUMA_MEMORY),
    .sample = sample_numa,
};
