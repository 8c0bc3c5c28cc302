/* The #SBATCH lines for the next run. After a run that may have been cut short, none asks for less.
 */
#include <string.h>

#include "base/number.h"
#include "insight/figures.h"
#include "insight/rule.h"

#define AFTER_A_KILL 2 /* times the limit that was hit */
#define NEAR_TIME_LIMIT 0.9
#define ONE_CORE_AT_MOST 1.15
/* The cores are to suffice for all but this share of the time. */
#define SHORT_BURSTS 0.05
#define TIME_STEP_S 300

static double headroom(const struct inquiry *inquiry, const char *key)
{
    return json_number_at(json_object_get(inquiry->thresholds, "headroom"), key);
}

static double requested(const struct inquiry *inquiry, const char *key)
{
    return json_number_at(json_object_get(json_object_get(inquiry->summary, "slurm"), "request"),
                          key);
}

static double round_up(double value, double step)
{
    return fmax(ceil(value / step), 1) * step;
}

double next_run_memory_bytes(const struct inquiry *inquiry)
{
    double limit = rule_has_limit(inquiry, "memory_limit_source")
                       ? rule_figure(inquiry, "memory_limit_bytes")
                       : NAN;
    double bytes = rule_ran_out_of_memory(inquiry)
                       ? AFTER_A_KILL * limit
                       : rule_figure(inquiry, "memory_peak_bytes") * headroom(inquiry, "memory");
    bool may_shrink = rule_may_shrink(inquiry) && rule_is_exact(inquiry, "memory_peak_bytes");
    if (!may_shrink && !(bytes > limit))
        return limit;
    double rounded = round_up(bytes, bytes > 4.0 * (double)GIB ? (double)GIB : 100.0 * (double)MIB);
    return bytes <= limit ? fmin(rounded, limit) : rounded;
}

static double needs_more_than(const struct inquiry *inquiry, const struct trace_row *row,
                              size_t cores)
{
    double used = rule_cell(inquiry, row, "cpu_cores").most;
    return rule_truth(used,
                      used > ONE_CORE_AT_MOST && used * headroom(inquiry, "cpu") > (double)cores);
}

/* For the whole node; NaN to leave the request as it is. */
static double count_cores(const struct inquiry *inquiry)
{
    double limit = rule_figure(inquiry, "cpu_limit");
    if (!rule_may_shrink(inquiry) || !rule_is_exact(inquiry, "cpu_seconds") ||
        rule_has_found(inquiry, "gpu-starved") || !rule_has_limit(inquiry, "cpu_limit_source") ||
        !(limit < UINT16_MAX))
        return NAN;
    if (rule_has_found(inquiry, "serial-on-many-cores"))
        return 1;
    for (size_t cores = 1; (double)cores < limit; cores += 1 + cores / 256)
        if (rule_find_stretch(inquiry, needs_more_than, cores).share <= SHORT_BURSTS)
            return (double)cores;
    return NAN;
}

static double count_cores_per_task(const struct inquiry *inquiry)
{
    double tasks =
        fmax(floor(requested(inquiry, "tasks") / fmax(requested(inquiry, "nodes"), 1)), 1);
    double cores = ceil(count_cores(inquiry) / tasks), now = requested(inquiry, "cpus_per_task");
    return isnan(cores) || cores > now ? now : cores;
}

static double choose_time_s(const struct inquiry *inquiry)
{
    double wall_s = json_number_at(inquiry->summary, "wall_seconds"),
           limit_s = requested(inquiry, "time_limit_seconds");
    double needed_s = round_up(wall_s * headroom(inquiry, "time"), TIME_STEP_S);
    if (rule_may_shrink(inquiry))
        return wall_s * headroom(inquiry, "time") <= limit_s ? fmin(needed_s, limit_s) : needed_s;
    return wall_s >= NEAR_TIME_LIMIT * limit_s ? AFTER_A_KILL * limit_s : limit_s;
}

static void add_lines(json_t *next, const json_t *request)
{
    json_t *lines = json_array();
    double cores = json_number_at(next, "cpus_per_task"),
           mib = ceil(json_number_at(next, "memory_bytes") / (double)MIB);
    double minutes = ceil(json_number_at(next, "time_seconds") / 60);
    bool in_gib = fmod(mib, 1024) == 0;
    if (cores > 0)
        json_array_append_new(lines, json_sprintf("#SBATCH --cpus-per-task=%.0f", cores));
    if (mib > 0)
        json_array_append_new(
            lines,
            json_sprintf("#SBATCH --mem=%.0f%s%s", in_gib ? mib / 1024 : mib, in_gib ? "G" : "M",
                         json_is_true(json_object_get(request, "memory_is_per_cpu"))
                             ? "  # in place of any --mem-per-cpu"
                             : ""));
    if (minutes > 0)
        json_array_append_new(lines, json_sprintf("#SBATCH --time=%02.0f:%02.0f:00",
                                                  floor(minutes / 60), fmod(minutes, 60)));
    json_object_set_new(next, "lines", lines);
}

json_t *next_run_advise(const struct inquiry *inquiry)
{
    bool is_long_enough =
        json_number_at(inquiry->summary, "wall_seconds") >= rule_threshold(inquiry, "min_seconds");
    if (!rule_is_slurm(inquiry) || !inquiry->trace ||
        !(is_long_enough || rule_ran_out_of_memory(inquiry)))
        return json_null();
    json_t *next = json_object();
    const char *mode = json_string_at(inquiry->summary, "mode");
    figure_put(next, "cpus_per_task", count_cores_per_task(inquiry));
    figure_put(next, "memory_bytes", next_run_memory_bytes(inquiry));
    figure_put(next, "time_seconds", choose_time_s(inquiry));
    add_lines(next, json_object_get(json_object_get(inquiry->summary, "slurm"), "request"));
    json_object_set_new(
        next, "note",
        json_string(rule_ran_out_of_memory(inquiry)
                        ? "It ran out of memory, so its true need is unknown. This doubles that, "
                          "and lowers nothing."
                    : !rule_may_shrink(inquiry) ? "It may not have reached its end, so nothing is "
                                                  "lowered. If it ran out of time, ask for more."
                    : mode && strcmp(mode, "run") == 0
                        ? "With headroom, for a job that runs only this command on a like input."
                        : "With headroom, for a like input."));
    return next;
}

json_t *next_run_combine(const json_t *summaries)
{
    static const char *const keys[] = {"cpus_per_task", "memory_bytes", "time_seconds"};
    json_t *next = json_object();
    const json_t *summary, *noted = NULL;
    size_t index;
    json_array_foreach (summaries, index, summary) {
        const json_t *own = json_object_get(summary, "next_run");
        if (!json_is_object(own)) {
            json_decref(next);
            return json_null();
        }
        /* What must stay as it is on one node stays on all. */
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            double value = json_number_at(own, keys[i]),
                   most = index ? json_number_at(next, keys[i]) : value;
            figure_put(next, keys[i], isnan(value + most) ? NAN : fmax(value, most));
        }
        if (!noted || !json_is_true(json_object_get(summary, "finished")) ||
            json_is_true(json_object_get(summary, "out_of_memory")))
            noted = own;
    }
    add_lines(next,
              json_object_get(json_object_get(json_array_get(summaries, 0), "slurm"), "request"));
    figure_copy(next, noted, "note");
    return next;
}
