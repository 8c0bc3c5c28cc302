/* The rules about memory. */
#include "base/number.h"
#include "insight/figures.h"
#include "insight/rule.h"

/* Growth is looked for in equal parts of the run, less the first, in which programs load. Few parts
 * suit growth in steps, and many suit growth that starts late or ends early. */
#define FEW_PARTS 6
#define MANY_PARTS 12
#define ROWS_IN_A_PART 3
/* Each part must bring at least this much of an even share of the growth. */
#define STEADINESS 0.3

static struct phrase bytes_of(const struct inquiry *inquiry, const char *key)
{
    return humanize_bytes(rule_figure(inquiry, key));
}

static void advise_more(const struct inquiry *inquiry, struct buffer *out)
{
    buffer_printf(out, "%s, or hold less at once: smaller batches, fewer workers.",
                  rule_is_slurm(inquiry)                           ? "Ask for more with --mem"
                  : rule_has_limit(inquiry, "memory_limit_source") ? "Raise the limit"
                                                                   : "Use a machine with more");
}

static double has_kill(const struct inquiry *inquiry, const struct trace_row *row, size_t device)
{
    (void)device;
    return rule_cell(inquiry, row, "oom_kills").most > 0;
}

bool rule_out_of_memory(const struct inquiry *inquiry, struct finding *out)
{
    if (!rule_ran_out_of_memory(inquiry))
        return false;
    struct stretch kills = rule_find_stretch(inquiry, has_kill, 0);
    out->when = kills.share > 0 ? kills : out->when;
    buffer_printf(&out->evidence, "The kernel killed a process for want of memory.");
    if (!isnan(rule_figure(inquiry, "memory_efficiency")))
        buffer_printf(&out->evidence, " The most that was seen in use is %s of %s.",
                      bytes_of(inquiry, "memory_peak_bytes").text,
                      bytes_of(inquiry, "memory_limit_bytes").text);
    advise_more(inquiry, &out->advice);
    buffer_printf(&out->advice, " Its results may be incomplete.");
    return true;
}

/* A peak between samples shows only in the row in which the job's peak rose. */
static double is_near_limit(const struct inquiry *inquiry, const struct trace_row *row,
                            size_t device)
{
    (void)device;
    double near_bytes =
        rule_threshold(inquiry, "used_ratio") * rule_figure(inquiry, "memory_limit_bytes");
    bool was_near = row > inquiry->trace->rows.items &&
                    rule_cell(inquiry, row - 1, "memory_peak").most >= near_bytes;
    bool is_untimed = row + 1 == inquiry->trace->rows.items + inquiry->trace->rows.count &&
                      figures_end_with_untimed_peak(inquiry->summary, inquiry->level);
    return rule_cell(inquiry, row, was_near || is_untimed ? "memory" : "memory_peak").most >=
           near_bytes;
}

bool rule_memory_near_limit(const struct inquiry *inquiry, struct finding *out)
{
    if (rule_has_found(inquiry, "out-of-memory") ||
        !(rule_figure(inquiry, "memory_efficiency") >= rule_threshold(inquiry, "used_ratio")))
        return false;
    struct stretch near = rule_find_stretch(inquiry, is_near_limit, 0);
    out->when = near.share > 0 ? near : out->when;
    buffer_printf(
        &out->evidence, "Its peak was %s of %s (%.0f%%). A little more would get it killed.",
        bytes_of(inquiry, "memory_peak_bytes").text, bytes_of(inquiry, "memory_limit_bytes").text,
        100 * rule_figure(inquiry, "memory_efficiency"));
    advise_more(inquiry, &out->advice);
    return true;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Neither a spike nor the release at the end moves the median. */
static double median_memory(const struct inquiry *inquiry, double from_s, double to_s)
{
    ARRAY(double) values = {0};
    EACH (row, inquiry->trace->rows) {
        double bytes = rule_cell(inquiry, row, "memory").mean;
        if (row->end_s > from_s && row->begin_s < to_s && !isnan(bytes))
            *ARRAY_ADD(values) = bytes;
    }
    if (!values.count)
        return NAN;
    qsort(values.items, values.count, sizeof *values.items, by_value);
    double median = values.items[values.count / 2];
    free(values.items);
    return median;
}

struct growth {
    double from_s, to_s, from_bytes, to_bytes, bytes_per_s;
    bool reaches_end;
};

static bool rises_steadily(const struct inquiry *inquiry, const double *bytes, int steps)
{
    double growth = bytes[steps] - bytes[0];
    bool is_steady = growth > 0 &&
                     growth >= rule_threshold(inquiry, "min_growth_mib") * (double)MIB &&
                     growth >= rule_threshold(inquiry, "min_growth_ratio") * bytes[0];
    for (int step = 0; step < steps; step++)
        is_steady &= bytes[step + 1] - bytes[step] >= STEADINESS * growth / steps;
    return is_steady;
}

/* A rise that stops may be loading, so it must be the longer. */
static bool find_growth(const struct inquiry *inquiry, int parts, struct growth *out)
{
    double part_s = trace_end_s(inquiry->trace) / parts, bytes[MANY_PARTS];
    for (int part = 1; part < parts; part++)
        bytes[part] = median_memory(inquiry, part * part_s, (part + 1) * part_s);
    for (int steps = parts - 2; steps > parts / 3 && steps >= FEW_PARTS - 2; steps--) {
        for (int last = parts - 1, first = last - steps; first >= 1; last--, first--) {
            *out = (struct growth){first * part_s,
                                   (last + 1) * part_s,
                                   bytes[first],
                                   bytes[last],
                                   (bytes[last] - bytes[first]) / (steps * part_s),
                                   last == parts - 1};
            if ((out->reaches_end || 3 * steps >= 2 * parts) &&
                rises_steadily(inquiry, &bytes[first], steps))
                return true;
        }
    }
    return false;
}

bool rule_memory_growth(const struct inquiry *inquiry, struct finding *out)
{
    struct growth growth;
    if (!find_growth(inquiry, FEW_PARTS, &growth) &&
        !(inquiry->trace->rows.count >= (size_t)ROWS_IN_A_PART * MANY_PARTS &&
          find_growth(inquiry, MANY_PARTS, &growth)))
        return false;
    out->when.from_s = growth.from_s;
    out->when.to_s = growth.reaches_end ? out->when.to_s : growth.to_s;
    buffer_printf(&out->evidence, "It rose steadily from %s to %s%s.",
                  humanize_bytes(growth.from_bytes).text, humanize_bytes(growth.to_bytes).text,
                  growth.reaches_end ? ", and was still rising at the end" : "");
    double left_s =
        (rule_figure(inquiry, "memory_limit_bytes") - rule_figure(inquiry, "memory_peak_bytes")) /
        growth.bytes_per_s;
    if (left_s > 0 && !rule_ran_out_of_memory(inquiry))
        buffer_printf(&out->evidence, " At that rate it would fill its %s in another %s.",
                      bytes_of(inquiry, "memory_limit_bytes").text, humanize_duration(left_s).text);
    buffer_printf(
        &out->advice,
        "Look for a leak, or for results or a cache that pile up. Write them out as you go.");
    return true;
}

bool rule_memory_overrequested(const struct inquiry *inquiry, struct finding *out)
{
    double unused_bytes =
        rule_figure(inquiry, "memory_limit_bytes") - rule_figure(inquiry, "memory_peak_bytes");
    if (!rule_may_shrink(inquiry) || !rule_is_exact(inquiry, "memory_peak_bytes") ||
        !rule_has_limit(inquiry, "memory_limit_source") ||
        !(rule_figure(inquiry, "memory_efficiency") < rule_threshold(inquiry, "used_ratio") &&
          unused_bytes >= rule_threshold(inquiry, "min_unused_mib") * (double)MIB))
        return false;
    buffer_printf(&out->evidence, "Its peak was %s of %s (%.0f%%).",
                  bytes_of(inquiry, "memory_peak_bytes").text,
                  bytes_of(inquiry, "memory_limit_bytes").text,
                  100 * rule_figure(inquiry, "memory_efficiency"));
    buffer_printf(&out->advice, "%s is enough, with headroom.%s",
                  humanize_bytes(next_run_memory_bytes(inquiry)).text,
                  rule_may_ask_for_less(inquiry)
                      ? " Ask for that with --mem, and the job may start sooner."
                  : rule_is_slurm(inquiry)
                      ? " That is for this node; --mem must suit the one that needs most."
                      : "");
    if (rule_figure(inquiry, "page_cache_peak_bytes") > unused_bytes / 2)
        buffer_printf(
            &out->advice,
            " Keep more if it reads the same files again: the rest served as page cache.");
    return true;
}
