/* The #SBATCH lines for the next run. After a run that may have been cut short, none asks for less.
 */
#include <string.h>

#include "base/number.h"
#include "insight/figures.h"
#include "insight/rule.h"

#define AFTER_A_KILL 2 /* times the limit that was hit */
#define SLOWDOWN_AT_MOST 1.05
#define TIME_STEP_S 300

static double headroom(const struct inquiry *inquiry, const char *key)
{
    return json_number_at(json_object_get(inquiry->thresholds, "headroom"), key);
}

static double round_up(double value, double step)
{
    return fmax(ceil(value / step), 1) * step;
}

static double memory_limit(const struct inquiry *inquiry)
{
    return rule_has_limit(inquiry, "memory_limit_source")
               ? rule_figure(inquiry, "memory_limit_bytes")
               : NAN;
}

double next_run_memory_bytes(const struct inquiry *inquiry)
{
    double limit = memory_limit(inquiry);
    double bytes = rule_ran_out_of_memory(inquiry)
                       ? AFTER_A_KILL * limit
                       : rule_figure(inquiry, "memory_peak_bytes") * headroom(inquiry, "memory");
    bool may_shrink = rule_may_shrink(inquiry) && rule_is_exact(inquiry, "memory_peak_bytes");
    if (!may_shrink && !(bytes > limit))
        return limit;
    double rounded = round_up(bytes, bytes > 4.0 * (double)GIB ? (double)GIB : 100.0 * (double)MIB);
    return bytes <= limit ? fmin(rounded, limit) : rounded;
}

static double stretch_of(const struct inquiry *inquiry, double used, size_t cores)
{
    return used > ONE_CORE_AT_MOST ? fmax(used * headroom(inquiry, "cpu") / (double)cores, 1) : 1;
}

/* A row is taken to alternate between its least and its most, which is the worst case. */
static double slowdown_with(const struct inquiry *inquiry, size_t cores)
{
    double now_s = 0, then_s = 0;
    EACH (row, inquiry->trace->rows) {
        struct trace_cell used = rule_cell(inquiry, row, "cpu_cores");
        if (isnan(used.mean))
            continue;
        double high =
            used.most > used.least ? (used.mean - used.least) / (used.most - used.least) : 1;
        now_s += used.weight_s;
        then_s += used.weight_s * (high * stretch_of(inquiry, used.most, cores) +
                                   (1 - high) * stretch_of(inquiry, used.least, cores));
    }
    return now_s >= rule_threshold(inquiry, "min_coverage_ratio") * trace_end_s(inquiry->trace)
               ? then_s / now_s
               : NAN;
}

/* For the whole node; NaN to leave the request as it is. */
static double count_cores(const struct inquiry *inquiry)
{
    double limit = rule_figure(inquiry, "cpu_limit");
    if (!rule_may_shrink(inquiry) || !rule_is_exact(inquiry, "cpu_seconds") ||
        rule_has_found(inquiry, "gpu-starved") || rule_has_found(inquiry, "gpu-underused") ||
        rule_has_found(inquiry, "gpu-imbalance") || !rule_has_limit(inquiry, "cpu_limit_source") ||
        !(limit < UINT16_MAX))
        return NAN;
    if (rule_has_found(inquiry, "serial-on-many-cores"))
        return 1;
    for (size_t cores = 1; (double)cores < limit; cores += 1 + cores / 256)
        if (slowdown_with(inquiry, cores) <= SLOWDOWN_AT_MOST)
            return (double)cores;
    return NAN;
}

static double count_cores_per_task(const struct inquiry *inquiry)
{
    double tasks = fmax(
        floor(rule_requested(inquiry, "tasks") / fmax(rule_requested(inquiry, "nodes"), 1)), 1);
    double cores = ceil(count_cores(inquiry) / tasks),
           now = rule_requested(inquiry, "cpus_per_task");
    return isnan(cores) || cores > now ? now : cores;
}

static double choose_time_s(const struct inquiry *inquiry)
{
    double wall_s = json_number_at(inquiry->summary, "wall_seconds"),
           limit_s = rule_requested(inquiry, "time_limit_seconds");
    double needed_s = round_up(wall_s * headroom(inquiry, "time"), TIME_STEP_S);
    if (rule_may_shrink(inquiry))
        return wall_s * headroom(inquiry, "time") <= limit_s ? fmin(needed_s, limit_s) : needed_s;
    return rule_is_near_time_limit(inquiry) ? AFTER_A_KILL * limit_s : limit_s;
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

static const char *explain(const struct inquiry *inquiry)
{
    if (rule_ran_out_of_memory(inquiry))
        return "It ran out of memory, so its true need is unknown. This doubles the memory, and "
               "lowers nothing.";
    if (!rule_reached_end(inquiry))
        return "It may not have reached its end, so nothing is lowered. If it ran out of time, ask "
               "for more.";
    if (!rule_sees_all(inquiry))
        return "The job ran more than this command, so nothing is lowered. `run --per-node` "
               "records all of it.";
    if (isnan(json_number_at(inquiry->summary, "exit_code")))
        return "With headroom, if the program ran to its end; `jobstats --status $?` would tell.";
    return "With headroom, for the same work on a like input.";
}

static json_t *describe_need(double cores, double memory_bytes, double time_s, const char *note)
{
    return json_pack("{s:o, s:o, s:o, s:s}", "cpus_per_task", json_measure(cores), "memory_bytes",
                     json_measure(memory_bytes), "time_seconds", json_measure(time_s), "note",
                     note);
}

json_t *next_run_advise(const struct inquiry *inquiry)
{
    if (!rule_is_slurm(inquiry) || !inquiry->trace ||
        !(rule_is_long_enough(inquiry) || rule_ran_out_of_memory(inquiry)))
        return json_null();
    double memory_bytes = next_run_memory_bytes(inquiry), time_s = choose_time_s(inquiry);
    json_t *next =
        describe_need(count_cores_per_task(inquiry), memory_bytes, time_s, explain(inquiry));
    if (rule_requested(inquiry, "nodes") > 1 && rule_may_shrink(inquiry)) {
        json_t *own = next;
        double limit = memory_limit(inquiry);
        next = describe_need(
            rule_requested(inquiry, "cpus_per_task"), memory_bytes > limit ? memory_bytes : limit,
            time_s,
            "Not all of its nodes are in this summary, so cores and memory are not lowered.");
        json_object_set_new(next, "this_node", own);
    }
    add_lines(next, json_object_get(json_object_get(inquiry->summary, "slurm"), "request"));
    return next;
}

json_t *next_run_combine(const json_t *summaries)
{
    static const char *const keys[] = {"cpus_per_task", "memory_bytes", "time_seconds"};
    const json_t *request =
        json_object_get(json_object_get(json_array_get(summaries, 0), "slurm"), "request");
    bool has_all = !(json_number_at(request, "nodes") > (double)json_array_size(summaries));
    json_t *next = json_object();
    const json_t *summary, *noted = NULL;
    size_t index;
    json_array_foreach (summaries, index, summary) {
        const json_t *own = json_object_get(summary, "next_run");
        if (has_all && json_object_get(own, "this_node"))
            own = json_object_get(own, "this_node");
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
    add_lines(next, request);
    figure_copy(next, noted, "note");
    return next;
}
