#include "insight/top_commands.h"

#include <math.h>
#include <string.h>

struct ranked {
    const char *name;
    double value;
};

static int by_falling_value(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->value != b->value ? (a->value > b->value ? -1 : 1) : strcmp(a->name, b->name);
}

/* Returns the list; `sum` is over all commands, listed or not. */
static json_t *rank(const struct snapshot *snapshot, const struct totals *totals, const char *level,
                    enum metric_id metric, const char *key, double *sum)
{
    ARRAY(struct ranked) commands = {0};
    *sum = 0;
    EACH_SERIES (id, snapshot, metric, LABELS("level", level)) {
        const char *name = series_label(&snapshot->series.items[id], "command");
        double value = totals_of_series(totals, id).most;
        if (name && value > 0) {
            *ARRAY_ADD(commands) = (struct ranked){name, value};
            *sum += value;
        }
    }
    if (commands.count)
        qsort(commands.items, commands.count, sizeof *commands.items, by_falling_value);
    json_t *list = json_array();
    for (size_t i = 0; i < commands.count && i < TOP_COMMANDS; i++)
        json_array_append_new(list, json_pack("{s:s, s:o}", "command", commands.items[i].name, key,
                                              json_measure(commands.items[i].value)));
    free(commands.items);
    return list;
}

void top_commands_add(json_t *summary, const struct snapshot *snapshot, const struct totals *totals,
                      const char *level)
{
    double named_s, named_bytes;
    json_object_set_new(summary, "top_cpu",
                        rank(snapshot, totals, level, METRIC_COMMAND_CPU, "cpu_seconds", &named_s));
    double unnamed_s = json_number_at(summary, "cpu_seconds") - named_s;
    json_object_set_new(summary, "cpu_unnamed_seconds",
                        json_measure(unnamed_s < 0 ? 0 : round(unnamed_s * 1e3) / 1e3));
    json_object_set_new(summary, "top_memory",
                        rank(snapshot, totals, level, METRIC_COMMAND_MEMORY_PEAK,
                             "memory_peak_bytes", &named_bytes));
}
