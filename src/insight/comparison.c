#include "insight/comparison.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/nearest.h"
#include "insight/figures.h"
#include "insight/findings.h"

/* More of a cost is worse, so only costs can be gates. */
static const struct compared {
    const char *key, *label, *unit;
    bool is_cost;
} figures[] = {
    {"wall_seconds", "Wall time", "seconds", true},
    {"cpu_seconds", "CPU time", "seconds", true},
    {"cpu_user_seconds", "  in the program", "seconds", true},
    {"cpu_system_seconds", "  in the kernel", "seconds", true},
    {"cpu_efficiency", "CPU efficiency", "ratio", false},
    {"memory_peak_bytes", "Peak memory", "bytes", true},
    {"memory_mean_bytes", "Mean memory", "bytes", true},
    {"io_read_bytes", "Disk reads", "bytes", true},
    {"io_write_bytes", "Disk writes", "bytes", true},
    {"processes_peak", "Processes", "", true},
    {"threads_peak", "Threads", "", true},
    {"instructions_per_cycle", "Instructions per cycle", "", false},
    {"gpu_utilization_mean", "GPU utilisation", "ratio", false},
    {"gpu_energy_joules", "GPU energy", "joules", true},
    {"node_cpu_energy_joules", "Energy of the node's CPUs", "joules", true},
};

bool comparison_check_key(const char *key, struct error *why)
{
    struct nearest nearest = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i].is_cost)
            nearest_consider(&nearest, figures[i].key);
    if (nearest.best)
        return strcmp(nearest.best, key) == 0 ||
               error_set(why, "unknown key \"%.80s\"; did you mean %s?", key, nearest.best);
    struct buffer all = {0};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i].is_cost)
            buffer_printf(&all, "%s%s", all.length ? ", " : "", figures[i].key);
    error_set(why, "\"%.80s\" is no key of a cost; use %s", key, all.bytes);
    buffer_free(&all);
    return false;
}

/* Infinite from 0 to more. */
static double change_percent(double old, double new)
{
    return old == new ? 0 : 100 * (new - old) / old;
}

static json_t *describe_pair(double old, double new)
{
    return json_pack("{s:o, s:o, s:o}", "old", json_measure(old), "new", json_measure(new),
                     "change_percent", json_measure(change_percent(old, new)));
}

/* A run that ended early is cheap for the wrong reason, so it cannot pass. */
static const char *judge(const json_t *old, const json_t *new, const char *key,
                         double limit_percent)
{
    double change = change_percent(json_number_at(old, key), json_number_at(new, key));
    if (isnan(change) || !json_is_true(json_object_get(old, "complete")))
        return "undecided";
    if (change > limit_percent + 1e-9)
        return "regressed";
    double status = json_number_at(new, "exit_code");
    bool failed = json_number_at(new, "signal") > 0 ||
                  json_is_true(json_object_get(new, "out_of_memory")) ||
                  (status > 0 && status != json_number_at(old, "exit_code"));
    return json_is_true(json_object_get(new, "complete")) && !failed ? "passed" : "undecided";
}

static json_t *compare_figures(const json_t *old, const json_t *new, const gate_list *gates)
{
    json_t *list = json_array();
    for (const struct compared *figure = figures; figure < figures + COUNT_OF(figures); figure++) {
        double before = json_number_at(old, figure->key), after = json_number_at(new, figure->key),
               limit = NAN;
        EACH (gate, *gates)
            limit = strcmp(gate->key, figure->key) == 0 ? fmin(limit, gate->percent) : limit;
        if (isnan(before) && isnan(after) && isnan(limit))
            continue;
        json_t *row = json_pack("{s:s, s:s, s:s}", "key", figure->key, "label", figure->label,
                                "unit", figure->unit);
        json_object_update_new(row, describe_pair(before, after));
        json_object_set_new(
            row, "old_is_lower_bound",
            json_boolean(json_object_get(json_object_get(old, "lower_bounds"), figure->key)));
        json_object_set_new(
            row, "new_is_lower_bound",
            json_boolean(json_object_get(json_object_get(new, "lower_bounds"), figure->key)));
        figure_put(row, "limit_percent", limit);
        json_object_set_new(row, "gate",
                            isnan(limit) ? json_null()
                                         : json_string(judge(old, new, figure->key, limit)));
        json_array_append_new(list, row);
    }
    return list;
}

/* The wall time of all phases of each name. */
static json_t *add_up_phases(const json_t *summary)
{
    json_t *times = json_object();
    const json_t *phase;
    size_t index;
    json_array_foreach (json_object_get(summary, "phases"), index, phase) {
        const char *name = json_string_at(phase, "name");
        figure_put(times, name,
                   fmax(json_number_at(times, name), 0) + json_number_at(phase, "wall_seconds"));
    }
    return times;
}

static json_t *compare_phases(const json_t *old, const json_t *new)
{
    json_t *before = add_up_phases(old), *after = add_up_phases(new), *names = json_copy(after),
           *list = json_array(), *time;
    const char *name;
    json_object_update_missing(names, before);
    json_object_foreach (names, name, time) {
        json_t *row = json_pack("{s:s, s:s}", "label", name, "unit", "seconds");
        json_object_update_new(
            row, describe_pair(json_number_at(before, name), json_number_at(after, name)));
        json_array_append_new(list, row);
    }
    json_decref(before);
    json_decref(after);
    json_decref(names);
    return list;
}

static json_t *findings_only_in(const json_t *summary, const json_t *other)
{
    json_t *list = json_array(), *finding;
    size_t index;
    json_array_foreach (json_object_get(summary, "findings"), index, finding)
        if (!findings_find(json_object_get(other, "findings"), json_string_at(finding, "id")))
            json_array_append(list, finding);
    return list;
}

static json_t *describe_run(const json_t *summary)
{
    static const char *const keys[] = {"file",       "command",   "host",   "node",    "slurm",
                                       "start_time", "exit_code", "signal", "complete"};
    json_t *run = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        figure_copy(run, summary, keys[i]);
    return run;
}

json_t *comparison_build(const json_t *old, const json_t *new, const gate_list *gates)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "old", describe_run(old), "new",
                     describe_run(new), "figures", compare_figures(old, new, gates), "phases",
                     compare_phases(old, new), "findings_new", findings_only_in(new, old),
                     "findings_gone", findings_only_in(old, new));
}
