/* The rules about CPUs, and about waiting for I/O. */
#include "config/thresholds.h"
#include "insight/rule.h"

#define ONE_CORE_AT_LEAST 0.5
/* A job that uses less of a quota is not the one that fills it. */
#define FAIR_PART_OF_QUOTA 0.25
#define FREE_CORE_AT_LEAST 0.25
#define CROWDED_TIME_AT_LEAST 0.5
#define GPUS_DO_THE_WORK "The GPUs do the work, so the other cores are not needed."

static void state_use(const struct inquiry *inquiry, struct buffer *out)
{
    double limit = rule_figure(inquiry, "cpu_limit");
    buffer_printf(out, "It used %s of %s core%s on average (%.0f%%)",
                  humanize_number(rule_figure(inquiry, "cpu_cores_mean"), 2).text,
                  humanize_number(limit, 2).text, limit == 1 ? "" : "s",
                  100 * rule_figure(inquiry, "cpu_efficiency"));
}

static double is_held_back(const struct inquiry *inquiry, const struct trace_row *row,
                           size_t device)
{
    (void)device;
    double held = rule_cell(inquiry, row, "cpu_throttled").mean,
           used = rule_cell(inquiry, row, "cpu_cores").mean;
    return rule_truth(held + used,
                      held / (held + used) >= rule_threshold(inquiry, "held_back_ratio"));
}

bool rule_cpu_throttled(const struct inquiry *inquiry, struct finding *out)
{
    double held_s = rule_figure(inquiry, "cpu_throttled_seconds"),
           used_s = rule_figure(inquiry, "cpu_seconds");
    out->when = rule_find_stretch(inquiry, is_held_back, 0);
    if (!(held_s / (held_s + used_s) >= rule_threshold(inquiry, "held_back_ratio") &&
          out->when.share > 0 && rule_figure(inquiry, "cpu_efficiency") >= FAIR_PART_OF_QUOTA))
        return false;
    double limit = rule_figure(inquiry, "cpu_limit");
    buffer_printf(
        &out->evidence,
        "Its cgroup's CPU quota of %s held back %s of CPU time, beside the %s that it got.",
        humanize_number(limit, 2).text, humanize_duration(held_s).text,
        humanize_duration(used_s).text);
    buffer_printf(&out->advice,
                  "Raise the quota, or start no more threads than it allows "
                  "(OMP_NUM_THREADS=%.0f). Programs see all the node's cores, not the quota.",
                  ceil(limit));
    return true;
}

static double is_waiting(const struct inquiry *inquiry, const struct trace_row *row, size_t device)
{
    (void)device;
    double waiting = rule_io_waiting(inquiry, row),
           used = rule_cell(inquiry, row, "cpu_cores").mean;
    /* One process that waits beside many that work holds up only its share. */
    return isnan(waiting + used) ? NAN : fmin(waiting / fmax(used, 1), 1);
}

bool rule_io_bound(const struct inquiry *inquiry, struct finding *out)
{
    out->when = rule_find_stretch(inquiry, is_waiting, 0);
    if (!(out->when.share >= rule_threshold(inquiry, "time_ratio")) ||
        rule_figure(inquiry, "cpu_efficiency") >=
            thresholds_get(inquiry->thresholds, "cpu-bound", "efficiency_ratio"))
        return false;
    buffer_printf(&out->evidence, "It waited for storage %.0f%% of the time",
                  100 * out->when.share);
    double wall_s = json_number_at(inquiry->summary, "wall_seconds");
    if (!isnan(rule_figure(inquiry, "io_read_bytes") + rule_figure(inquiry, "io_write_bytes")))
        buffer_printf(&out->evidence, ", reading %s/s and writing %s/s",
                      humanize_bytes(rule_figure(inquiry, "io_read_bytes") / wall_s).text,
                      humanize_bytes(rule_figure(inquiry, "io_write_bytes") / wall_s).text);
    buffer_printf(&out->evidence, ".");
    buffer_printf(&out->advice,
                  "More cores will not help. Use faster storage, such as the node's $TMPDIR; read "
                  "and write fewer, larger pieces; and sync less often.");
    return true;
}

/* Cores that a busy GPU does not need are the lesser waste. */
static bool has_busy_gpu(const struct inquiry *inquiry)
{
    const json_t *gpu;
    size_t index;
    json_array_foreach (json_object_get(inquiry->summary, "gpus"), index, gpu)
        if (json_number_at(gpu, "utilization_mean") >=
            thresholds_get(inquiry->thresholds, "gpu-starved", "gpu_ratio"))
            return true;
    return false;
}

static bool is_crowded(const struct inquiry *inquiry, const struct trace_row *row)
{
    double free_cores = rule_cell(inquiry, row, "node_idle").mean +
                        fmax(rule_cell(inquiry, row, "node_iowait").mean, 0);
    double others = rule_cell(inquiry, row, "node_cores").mean - free_cores -
                    rule_cell(inquiry, row, "cpu_cores").mean;
    return free_cores < FREE_CORE_AT_LEAST && others >= ONE_CORE_AT_LEAST;
}

/* A job that gets no more cores looks like one that wants no more. Slurm sets its jobs' aside. */
static void warn_of_crowding(const struct inquiry *inquiry, row_test *holds, struct finding *out)
{
    if (rule_is_slurm(inquiry))
        return;
    double held_s = 0, crowded_s = 0;
    EACH (row, inquiry->trace->rows) {
        double span_s = holds(inquiry, row, 0) > 0 ? row->end_s - row->begin_s : 0;
        held_s += span_s;
        crowded_s += is_crowded(inquiry, row) ? span_s : 0;
    }
    if (!(crowded_s / held_s >= CROWDED_TIME_AT_LEAST))
        return;
    buffer_printf(&out->evidence,
                  " For %.0f%% of that time, other work left the node no free core.",
                  100 * crowded_s / held_s);
    buffer_printf(&out->advice, "That may be the cause, so first try it on a quieter node. ");
}

static double is_on_one_core(const struct inquiry *inquiry, const struct trace_row *row,
                             size_t device)
{
    (void)device;
    double used = rule_cell(inquiry, row, "cpu_cores").mean;
    return rule_truth(used, used <= ONE_CORE_AT_MOST);
}

bool rule_serial(const struct inquiry *inquiry, struct finding *out)
{
    double mean = rule_figure(inquiry, "cpu_cores_mean");
    struct stretch serial = rule_find_stretch(inquiry, is_on_one_core, 0);
    if (!rule_trusts_cpu_time(inquiry) || rule_has_found(inquiry, "cpu-throttled") ||
        rule_has_found(inquiry, "io-bound") ||
        !(rule_figure(inquiry, "cpu_limit") >= rule_threshold(inquiry, "min_cores") &&
          mean >= ONE_CORE_AT_LEAST && mean <= ONE_CORE_AT_MOST &&
          serial.share >= rule_threshold(inquiry, "time_ratio")))
        return false;
    out->when = serial;
    state_use(inquiry, &out->evidence);
    buffer_printf(&out->evidence, ", and no more than one for %.0f%% of the time.",
                  100 * serial.share);
    if ((out->is_note = has_busy_gpu(inquiry))) {
        buffer_printf(&out->advice, GPUS_DO_THE_WORK);
        return true;
    }
    warn_of_crowding(inquiry, is_on_one_core, out);
    buffer_printf(&out->advice,
                  "Make the program use them: look for a threads option or OMP_NUM_THREADS%s.",
                  rule_is_slurm(inquiry) ? ", and start MPI programs with srun"
                                         : ", or run several inputs at once");
    if (rule_may_ask_for_less(inquiry))
        buffer_printf(&out->advice, " If it cannot, ask for one core.");
    return true;
}

static double works_on_one_core(const struct inquiry *inquiry, const struct trace_row *row,
                                size_t device)
{
    return rule_cell(inquiry, row, "cpu_cores").mean < ONE_CORE_AT_LEAST
               ? 0
               : is_on_one_core(inquiry, row, device);
}

bool rule_serial_stage(const struct inquiry *inquiry, struct finding *out)
{
    out->when = rule_find_stretch(inquiry, works_on_one_core, 0);
    if (!rule_trusts_cpu_time(inquiry) || has_busy_gpu(inquiry) ||
        rule_has_found(inquiry, "serial-on-many-cores") || rule_has_found(inquiry, "io-bound") ||
        rule_has_found(inquiry, "cpu-throttled") ||
        !(rule_figure(inquiry, "cpu_limit") >= rule_threshold(inquiry, "min_cores") &&
          out->when.share > 0 && out->when.share >= rule_threshold(inquiry, "time_ratio")))
        return false;
    state_use(inquiry, &out->evidence);
    buffer_printf(&out->evidence, ", but only one for %.0f%% of the time.", 100 * out->when.share);
    warn_of_crowding(inquiry, works_on_one_core, out);
    buffer_printf(&out->advice, "More cores will not shorten that part. Make it parallel, or run "
                                "it as a small job of its own.");
    return true;
}

static double is_low(const struct inquiry *inquiry, const struct trace_row *row, size_t device)
{
    (void)device;
    double share = rule_cell(inquiry, row, "cpu_cores").mean / rule_figure(inquiry, "cpu_limit");
    return rule_truth(share, share < rule_threshold(inquiry, "efficiency_ratio"));
}

bool rule_low_cpu(const struct inquiry *inquiry, struct finding *out)
{
    out->when = rule_find_stretch(inquiry, is_low, 0);
    if (!rule_trusts_cpu_time(inquiry) || rule_has_found(inquiry, "serial-on-many-cores") ||
        rule_has_found(inquiry, "serial-stage") || rule_has_found(inquiry, "io-bound") ||
        !(rule_figure(inquiry, "cpu_efficiency") < rule_threshold(inquiry, "efficiency_ratio") &&
          out->when.share > 0))
        return false;
    state_use(inquiry, &out->evidence);
    buffer_printf(&out->evidence, ".");
    out->is_note = has_busy_gpu(inquiry);
    if (!out->is_note)
        warn_of_crowding(inquiry, is_low, out);
    buffer_printf(&out->advice,
                  out->is_note ? GPUS_DO_THE_WORK
                  : rule_figure(inquiry, "cpu_cores_mean") < ONE_CORE_AT_LEAST
                      ? "It mostly waits. Look for sleeps, locks, input, or calls over the network."
                      : "Start as many threads or workers as there are cores, and look for stages "
                        "that run serially.");
    if (rule_may_ask_for_less(inquiry) && rule_figure(inquiry, "cpu_limit") > 1)
        buffer_printf(&out->advice, " A request for fewer cores may do as well, and start sooner.");
    return true;
}

static double is_saturated(const struct inquiry *inquiry, const struct trace_row *row,
                           size_t device)
{
    (void)device;
    double share = rule_cell(inquiry, row, "cpu_cores").mean / rule_figure(inquiry, "cpu_limit");
    return rule_truth(share, share >= rule_threshold(inquiry, "efficiency_ratio"));
}

bool rule_cpu_bound(const struct inquiry *inquiry, struct finding *out)
{
    out->when = rule_find_stretch(inquiry, is_saturated, 0);
    if (rule_has_found(inquiry, "gpu-starved") ||
        !(rule_figure(inquiry, "cpu_efficiency") >= rule_threshold(inquiry, "efficiency_ratio") &&
          out->when.share > 0))
        return false;
    out->is_note = true;
    state_use(inquiry, &out->evidence);
    buffer_printf(&out->evidence, ".");
    buffer_printf(&out->advice, "Its cores are well used. To finish sooner, give it more if it "
                                "scales, or profile its code.");
    return true;
}
