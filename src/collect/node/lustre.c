/* The traffic and operations of each Lustre file system that is mounted. */
#include <string.h>

#include "base/file.h"
#include "collect/collector.h"

/* A mount has one folder in llite/, NAME-ffff..., and one in osc/ for each storage target,
 * NAME-OST0000-osc-ffff.... Those of osc/ miss the cache's hits and the metadata operations, but
 * some releases leave them readable to all when they move llite/ to debugfs. */
static const struct layer {
    const char *folder, *pattern;
    bool has_operations;
} layers[] = {
    {"/proc/fs/lustre/llite", "*-*", true},
    {"/sys/kernel/debug/lustre/llite", "*-*", true},
    {"/proc/fs/lustre/osc", "*-OST*-osc-[!M]*", false},
    {"/sys/kernel/debug/lustre/osc", "*-OST*-osc-[!M]*", false},
};

static void add(struct snapshot *out, enum metric_id metric, const char *const *labels,
                int64_t more)
{
    size_t id = snapshot_intern(out, &metric_catalogue[metric], labels);
    if (id == SIZE_MAX)
        return;
    const struct series *series = &out->series.items[id];
    snapshot_set(out, id,
                 (int64_t)((uint64_t)(series->present ? series->value : 0) + (uint64_t)more));
}

/* "read_bytes COUNT samples [bytes] LEAST MOST SUM". A line appears with its first sample. */
static void add_stats(const struct layer *layer, struct text lines, const char *name,
                      struct snapshot *out)
{
    const char *const *labels = LABELS("filesystem", name);
    add(out, METRIC_LUSTRE_READ_BYTES, labels, 0);
    add(out, METRIC_LUSTRE_WRITE_BYTES, labels, 0);
    for (struct text line; text_split(&lines, '\n', &line);) {
        char operation[64];
        int64_t count, sum;
        text_copy(text_word(&line), operation, sizeof operation);
        if (!text_integer(&line, &count) || !text_equals(text_word(&line), "samples"))
            continue;
        bool in_bytes = text_equals(text_word(&line), "[bytes]");
        text_skip_words(&line, 2);
        if (!in_bytes && layer->has_operations)
            add(out, METRIC_LUSTRE_OPERATIONS, LABELS("filesystem", name, "operation", operation),
                count);
        else if (strcmp(operation, "read_bytes") == 0 && text_integer(&line, &sum))
            add(out, METRIC_LUSTRE_READ_BYTES, labels, sum);
        else if (strcmp(operation, "write_bytes") == 0 && text_integer(&line, &sum))
            add(out, METRIC_LUSTRE_WRITE_BYTES, labels, sum);
    }
}

static bool read_layer(const char *root, const struct layer *layer, struct tick *tick)
{
    string_list names = file_list(layer->pattern, "%s%s", root, layer->folder);
    bool any = false;
    EACH (name, names) {
        if (!file_read(&tick->scratch, "%s%s/%s/stats", root, layer->folder, *name))
            continue;
        *(layer->has_operations ? strrchr(*name, '-') : strstr(*name, "-OST")) = '\0';
        add_stats(layer, buffer_text(&tick->scratch), *name, tick->out);
        any = true;
    }
    string_list_free(&names);
    return any;
}

static bool sample_lustre(void *state, struct tick *tick, struct error *why)
{
    const struct collect_env *env = state;
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        if (read_layer(env->root, &layers[i], tick))
            return true;
    string_list mounts = file_list("*-*", "%s/sys/fs/lustre/llite", env->root);
    bool is_mounted = mounts.count;
    string_list_free(&mounts);
    if (!is_mounted)
        return error_set(why, "no Lustre file system is mounted");
    error_set(why, "Lustre keeps its statistics in /sys/kernel/debug, which is closed to you");
    return error_advise(why, "run as root, or mount debugfs with -o mode=755");
}

const struct collector lustre_collector = {
    .name = "lustre",
    .about = "traffic and operations of the Lustre client",
    .headline_metrics = METRICS(METRIC_LUSTRE_READ_BYTES),
    .may_block = true, /* while a file system is unmounted or recovers */
    .sample = sample_lustre,
};
