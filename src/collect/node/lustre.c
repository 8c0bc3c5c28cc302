/* The traffic and operations of each Lustre file system that is mounted. */
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "collect/collector.h"

/* Most nodes have no Lustre, and the search for it costs as much as reading /proc/stat twice. */
#define ABSENT_PAUSE_NS (5 * NS_PER_SECOND)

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

/* A part is one folder's count in one series. Sums of the parts' growth make no spike when a folder
 * comes or goes. */
struct lustre {
    int64_t absent_until_ns; /* it is not looked for until then */
    struct intern parts;
    ARRAY(int64_t) counts; /* by part */
};

struct folder {
    struct lustre *lustre;
    const char *name;
    bool counts_whole; /* what it has counted so far is growth too */
    struct snapshot *out;
};

static void add(const struct folder *folder, enum metric_id metric, const char *const *labels,
                int64_t count)
{
    size_t id = snapshot_intern(folder->out, &metric_catalogue[metric], labels);
    if (id == SIZE_MAX)
        return;
    char *key = alloc_format("%s %zu", folder->name, id);
    struct lustre *lustre = folder->lustre;
    uint32_t part = intern_add(&lustre->parts, key, strlen(key));
    if (part == lustre->counts.count)
        *ARRAY_ADD(lustre->counts) = folder->counts_whole ? 0 : count;
    int64_t *before = &lustre->counts.items[part];
    uint64_t growth = count > *before ? (uint64_t)count - (uint64_t)*before : 0;
    snapshot_set(folder->out, id,
                 (int64_t)((uint64_t)folder->out->series.items[id].value + growth));
    *before = count;
    free(key);
}

/* "read_bytes COUNT samples [bytes] LEAST MOST SUM". A line appears with its first sample. */
static void add_stats(const struct layer *layer, struct text lines, const char *name,
                      const struct folder *folder)
{
    int64_t read_bytes = 0, write_bytes = 0;
    for (struct text line; text_split(&lines, '\n', &line);) {
        char operation[64];
        int64_t count;
        text_copy(text_word(&line), operation, sizeof operation);
        if (!text_integer(&line, &count) || !text_equals(text_word(&line), "samples"))
            continue;
        bool in_bytes = text_equals(text_word(&line), "[bytes]");
        text_skip_words(&line, 2);
        if (!in_bytes && layer->has_operations)
            add(folder, METRIC_LUSTRE_OPERATIONS,
                LABELS("filesystem", name, "operation", operation), count);
        else if (strcmp(operation, "read_bytes") == 0)
            text_integer(&line, &read_bytes);
        else if (strcmp(operation, "write_bytes") == 0)
            text_integer(&line, &write_bytes);
    }
    add(folder, METRIC_LUSTRE_READ_BYTES, LABELS("filesystem", name), read_bytes);
    add(folder, METRIC_LUSTRE_WRITE_BYTES, LABELS("filesystem", name), write_bytes);
}

static bool read_layer(struct lustre *lustre, const struct layer *layer, struct tick *tick)
{
    const char *root = tick->env->root;
    string_list names = file_list(layer->pattern, "%s%s", root, layer->folder);
    bool any = false;
    EACH (name, names) {
        if (!file_read(&tick->scratch, "%s%s/%s/stats", root, layer->folder, *name) ||
            !tick->scratch.length)
            continue;
        char *filesystem = alloc_string(*name);
        *(layer->has_operations ? strrchr(filesystem, '-') : strstr(filesystem, "-OST")) = '\0';
        add_stats(layer, buffer_text(&tick->scratch), filesystem,
                  &(struct folder){lustre, *name, tick->first, tick->out});
        free(filesystem);
        any = true;
    }
    string_list_free(&names);
    return any;
}

static void close_lustre(void *state)
{
    struct lustre *lustre = state;
    intern_free(&lustre->parts);
    free(lustre->counts.items);
}

static bool sample_lustre(void *state, struct tick *tick, struct error *why)
{
    struct lustre *lustre = state;
    bool looks = tick->now_ns >= lustre->absent_until_ns;
    for (size_t i = 0; looks && i < COUNT_OF(layers); i++)
        if (read_layer(lustre, &layers[i], tick))
            return true;
    if (!looks || !file_has_match("*-*", "%s/sys/fs/lustre/llite", tick->env->root)) {
        if (looks && !*tick->env->root)
            lustre->absent_until_ns = tick->now_ns + ABSENT_PAUSE_NS;
        return error_coded(why, REASON_NO_HARDWARE, "no Lustre file system is mounted");
    }
    error_coded(why, REASON_NO_PERMISSION,
                "Lustre keeps its statistics in /sys/kernel/debug, which is closed to you");
    return error_advise(why, "run as root, or mount debugfs with -o mode=755");
}

const struct collector lustre_collector = {
    .name = "lustre",
    .about = "traffic and operations of the Lustre client",
    .headline_metrics = METRICS(METRIC_LUSTRE_READ_BYTES),
    .may_block = true, /* while a file system is unmounted or recovers */
    .state_bytes = sizeof(struct lustre),
    .sample = sample_lustre,
    .close = close_lustre,
};
