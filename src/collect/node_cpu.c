/* Each core's time in each mode, from /proc/stat. */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "collect/collector.h"
#include "collect/job_limits.h"

/* In the order of the columns. Guest time is already part of user and nice. */
static const struct {
    const char *name;
    bool busy;
} modes[] = {{"user", true},    {"nice", true}, {"system", true},  {"idle", false},
             {"iowait", false}, {"irq", true},  {"softirq", true}, {"steal", true}};

struct core {
    bool known;
    size_t first_series;
    int64_t busy_ticks;
};

struct node_cpu {
    int fd;
    ARRAY(struct core) cores;
};

static void *open_cpu(const struct collect_env *env, struct snapshot *out, struct error *why)
{
    (void)out;
    int fd = file_open("%s/proc/stat", env->root);
    if (fd < 0) {
        error_system(why, "cannot read /proc/stat");
        return NULL;
    }
    struct node_cpu *cpu = alloc_zeroed(1, sizeof *cpu);
    cpu->fd = fd;
    return cpu;
}

static void sample_core(struct node_cpu *cpu, struct tick *tick, size_t number, struct text line)
{
    ARRAY_RESERVE(cpu->cores, number + 1);
    struct core *core = &cpu->cores.items[number];
    if (!core->known) {
        char label[24];
        snprintf(label, sizeof label, "%zu", number);
        core->first_series = tick->out->series.count;
        for (size_t i = 0; i < COUNT_OF(modes); i++)
            snapshot_define(tick->out, METRIC_NODE_CPU,
                            LABELS("cpu", label, "mode", modes[i].name));
    }
    int64_t busy_ticks = 0, ticks;
    for (size_t i = 0; i < COUNT_OF(modes) && text_integer(&line, &ticks); i++) {
        snapshot_set(tick->out, core->first_series + i, ticks);
        busy_ticks += modes[i].busy ? ticks : 0;
    }
    while (tick->node.core_busy_ns.count <= number)
        *ARRAY_ADD(tick->node.core_busy_ns) = 0;
    if (core->known)
        tick->node.core_busy_ns.items[number] =
            at_least_zero(busy_ticks - core->busy_ticks) * NS_PER_TICK;
    core->busy_ticks = busy_ticks;
    core->known = true;
}

static bool sample_cpu(void *state, struct tick *tick, struct error *why)
{
    struct node_cpu *cpu = state;
    tick->node.core_busy_ns.count = 0;
    tick->node.forks_total = 0;
    if (!file_reread(cpu->fd, &tick->scratch))
        return error_system(why, "cannot read /proc/stat");
    struct text lines = buffer_text(&tick->scratch);
    for (struct text line; text_split(&lines, '\n', &line);) {
        struct text name = text_word(&line);
        int64_t number;
        if (text_equals(name, "processes"))
            text_integer(&line, &tick->node.forks_total);
        else if (text_skip_prefix(&name, "cpu") && text_integer(&name, &number) && number >= 0 &&
                 number < LIMITS_MAX_CORES)
            sample_core(cpu, tick, (size_t)number, line);
    }
    return tick->node.core_busy_ns.count || error_set(why, "/proc/stat lists no core");
}

static void close_cpu(void *state)
{
    struct node_cpu *cpu = state;
    file_close(&cpu->fd);
    free(cpu->cores.items);
    free(cpu);
}

const struct collector node_cpu_collector = {
    .name = "cpu",
    .headline_metrics = METRICS(METRIC_NODE_CPU),
    .open = open_cpu,
    .sample = sample_cpu,
    .close = close_cpu,
};
