/* The node's memory, from /proc/meminfo. */
#include "base/file.h"
#include "base/number.h"
#include "collect/collector.h"
#include "collect/node/meminfo.h"

static const struct {
    const char *key;
    enum metric_id metric;
} fields[] = {
    {"MemTotal", METRIC_NODE_MEMORY_TOTAL},  {"MemAvailable", METRIC_NODE_MEMORY_AVAILABLE},
    {"Buffers", METRIC_NODE_MEMORY_BUFFERS}, {"Cached", METRIC_NODE_MEMORY_CACHED},
    {"Shmem", METRIC_NODE_MEMORY_SHARED},
};

struct node_memory {
    int fd;
    size_t first_series;
    bool in_detail;
};

static bool open_memory(void *state, struct tick *tick, struct error *why)
{
    struct node_memory *memory = state;
    if (!collect_open_file(tick, "/proc/meminfo", &memory->fd, why))
        return false;
    memory->in_detail = collect_wants_detail(tick->env, "memory");
    memory->first_series = tick->out->series.count;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        snapshot_define(tick->out, fields[i].metric, NULL);
    return true;
}

static void put_other_fields(struct text lines, struct snapshot *out)
{
    struct meminfo_line field;
    for (struct text line; text_split(&lines, '\n', &line);) {
        bool is_other = meminfo_parse_line(line, &field);
        for (size_t i = 0; is_other && i < COUNT_OF(fields); i++)
            is_other = !text_equals(field.key, fields[i].key);
        if (is_other)
            snapshot_put_member(out,
                                field.in_kib ? METRIC_NODE_MEMORY_SIZE : METRIC_NODE_MEMORY_COUNT,
                                field.key, NULL, field.value);
    }
}

static int64_t kib_or_zero(struct text lines, const char *key)
{
    int64_t kib = 0;
    text_keyed_integer(lines, key, &kib);
    return kib;
}

/* Some containers show their own limit as MemTotal, beside the whole host's MemAvailable. */
static int64_t available_kib(struct text lines, int64_t reported_kib)
{
    int64_t total_kib;
    if (!text_keyed_integer(lines, "MemTotal", &total_kib) || reported_kib <= total_kib)
        return reported_kib;
    int64_t cache_kib = kib_or_zero(lines, "Buffers") +
                        at_least_zero(kib_or_zero(lines, "Cached") - kib_or_zero(lines, "Shmem"));
    return min64(kib_or_zero(lines, "MemFree") + cache_kib, total_kib);
}

static bool sample_memory(void *state, struct tick *tick, struct error *why)
{
    const struct node_memory *memory = state;
    if (!file_reread(memory->fd, &tick->scratch))
        return error_system(why, "cannot read /proc/meminfo");
    struct text lines = buffer_text(&tick->scratch);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        int64_t kib;
        bool is_available = fields[i].metric == METRIC_NODE_MEMORY_AVAILABLE;
        if (text_keyed_integer(lines, fields[i].key, &kib))
            snapshot_set(tick->out, memory->first_series + i,
                         is_available ? available_kib(lines, kib) : kib);
        else
            snapshot_note_unavailable(tick->out, fields[i].metric,
                                      REASON_WITH(FAILED, "not in /proc/meminfo"));
    }
    if (memory->in_detail)
        put_other_fields(lines, tick->out);
    tick->node.shared_bytes = kib_or_zero(lines, "Shmem") * KIB;
    tick->node.uses_swap = kib_or_zero(lines, "SwapFree") < kib_or_zero(lines, "SwapTotal");
    return true;
}

static void close_memory(void *state)
{
    struct node_memory *memory = state;
    file_close(&memory->fd);
}

const struct collector node_memory_collector = {
    .name = "memory",
    .about = "memory in use, cache and swap",
    .headline_metrics = METRICS(METRIC_NODE_MEMORY_AVAILABLE),
    .feeds_job = true,
    .state_bytes = sizeof(struct node_memory),
    .open = open_memory,
    .sample = sample_memory,
    .close = close_memory,
};
