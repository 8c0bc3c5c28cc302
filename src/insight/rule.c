#include "insight/rule.h"

#include <signal.h>
#include <string.h>

#include "base/number.h"
#include "config/thresholds.h"
#include "insight/findings.h"
#include "metric/catalogue.h"

#define KILLED_STATUS (128 + SIGKILL)
#define AS_GOOD_AS_FULL 0.8
#define MOST_OF_IT 0.8
#define NEGLIGIBLE_CORES 0.01
/* Used in a Slurm job beside the recorded command. */
#define NOTABLE_CORES 0.2
#define NOTABLE_BYTES (32.0 * (double)MIB)

double rule_threshold(const struct inquiry *inquiry, const char *key)
{
    return thresholds_get(inquiry->thresholds, inquiry->rule, key);
}

double rule_figure(const struct inquiry *inquiry, const char *key)
{
    return json_number_at(inquiry->level, key);
}

bool rule_is_exact(const struct inquiry *inquiry, const char *key)
{
    return !isnan(rule_figure(inquiry, key)) &&
           !reasons_has(inquiry->level_bounds, REASONS_LOWER_BOUNDS, key);
}

bool rule_has_limit(const struct inquiry *inquiry, const char *source_key)
{
    const char *source = json_string_at(inquiry->level, source_key);
    return source && strcmp(source, "node") != 0;
}

bool rule_has_found(const struct inquiry *inquiry, const char *id)
{
    return findings_find(inquiry->findings, id);
}

bool rule_is_long_enough(const struct inquiry *inquiry)
{
    return json_number_at(inquiry->summary, "wall_seconds") >=
           rule_threshold(inquiry, "min_seconds");
}

bool rule_is_slurm(const struct inquiry *inquiry)
{
    return json_string_at(json_object_get(inquiry->summary, "slurm"), "job_id");
}

/* A cgroup that the job shares also counts the kills of strangers. */
bool rule_ran_out_of_memory(const struct inquiry *inquiry)
{
    const json_t *slurm_job = json_object_get(json_object_get(inquiry->summary, "levels"), "slurm");
    const char *source = json_string_at(inquiry->level, "memory_source");
    return json_number_at(slurm_job, "oom_kills") > 0 ||
           (rule_figure(inquiry, "oom_kills") > 0 &&
            ((source && strcmp(source, "cgroup") == 0) ||
             json_number_at(inquiry->summary, "exit_code") == KILLED_STATUS ||
             rule_figure(inquiry, "memory_efficiency") >= AS_GOOD_AS_FULL));
}

/* An attached monitor cannot rule out short orphans, but a job that makes them has short children.
 */
bool rule_trusts_cpu_time(const struct inquiry *inquiry)
{
    struct reason doubt = reasons_get(inquiry->level_bounds, REASONS_LOWER_BOUNDS, "cpu_seconds");
    return rule_is_exact(inquiry, "cpu_seconds") ||
           (doubt.code == REASON_ATTACHED &&
            rule_figure(inquiry, "cpu_unnamed_seconds") <
                NEGLIGIBLE_CORES * json_number_at(inquiry->summary, "wall_seconds"));
}

double rule_requested(const struct inquiry *inquiry, const char *key)
{
    return json_number_at(json_object_get(json_object_get(inquiry->summary, "slurm"), "request"),
                          key);
}

bool rule_is_near_time_limit(const struct inquiry *inquiry)
{
    return json_number_at(inquiry->summary, "time_efficiency") >=
           thresholds_get(inquiry->thresholds, "time-near-limit", "used_ratio");
}

/* A program that watches the clock saves its state and exits 0. */
bool rule_reached_end(const struct inquiry *inquiry)
{
    return json_is_true(json_object_get(inquiry->summary, "finished")) &&
           !rule_ran_out_of_memory(inquiry) && !rule_is_near_time_limit(inquiry);
}

bool rule_sees_all(const struct inquiry *inquiry)
{
    const json_t *whole = json_object_get(json_object_get(inquiry->summary, "levels"), "slurm");
    double other_bytes =
        json_number_at(whole, "memory_peak_bytes") - rule_figure(inquiry, "memory_peak_bytes");
    double other_cores =
        json_number_at(whole, "cpu_cores_mean") - rule_figure(inquiry, "cpu_cores_mean");
    double tasks = json_number_at(json_object_get(inquiry->summary, "slurm"), "step_tasks");
    return whole == inquiry->level ||
           !(tasks > fmax(rule_requested(inquiry, "nodes"), 1) || other_cores > NOTABLE_CORES ||
             other_bytes > fmax(NOTABLE_BYTES, rule_figure(inquiry, "memory_peak_bytes") / 10));
}

bool rule_may_shrink(const struct inquiry *inquiry)
{
    return rule_reached_end(inquiry) && rule_sees_all(inquiry);
}

bool rule_may_ask_for_less(const struct inquiry *inquiry)
{
    return rule_is_slurm(inquiry) && rule_may_shrink(inquiry) &&
           !(rule_requested(inquiry, "nodes") > 1);
}

bool rule_is_uneven(const struct inquiry *inquiry, double least, double most)
{
    return least < rule_threshold(inquiry, "least_to_most_ratio") * most &&
           most - least >= rule_threshold(inquiry, "min_gap_ratio");
}

struct trace_cell rule_cell(const struct inquiry *inquiry, const struct trace_row *row,
                            const char *name)
{
    for (size_t i = 0; i < inquiry->trace->columns.count; i++)
        if (strcmp(inquiry->trace->columns.items[i].name, name) == 0)
            return row->cells[i];
    return (struct trace_cell){NAN, NAN, NAN, 0};
}

/* Samples see only each process's first thread wait. The node's iowait sees all, and is the job's
 * when most of the disks' traffic is. */
double rule_io_waiting(const struct inquiry *inquiry, const struct trace_row *row)
{
    double own = rule_cell(inquiry, row, "io_read").mean + rule_cell(inquiry, row, "io_write").mean;
    double all =
        rule_cell(inquiry, row, "node_read").mean + rule_cell(inquiry, row, "node_write").mean;
    return fmax(rule_cell(inquiry, row, "io_waiting").mean,
                all > 0 && own >= all / 2 ? rule_cell(inquiry, row, "node_iowait").mean : NAN);
}

/* The time is the longest unbroken run if that is most of it, and else from the first to the last.
 */
struct stretch rule_find_stretch(const struct inquiry *inquiry, row_test *test, size_t device)
{
    struct stretch all = {NAN, NAN, NAN}, longest = {0}, run = {NAN, NAN, NAN};
    double known_s = 0, held_s = 0;
    EACH (row, inquiry->trace->rows) {
        double share = test(inquiry, row, device), span_s = row->end_s - row->begin_s;
        known_s += isnan(share) ? 0 : span_s;
        if (!(share > 0) || row->after_gap)
            run.from_s = NAN;
        if (!(share > 0))
            continue;
        held_s += share * span_s;
        all.from_s = fmin(all.from_s, row->begin_s);
        run.from_s = fmin(run.from_s, row->begin_s);
        all.to_s = run.to_s = row->end_s;
        if (run.to_s - run.from_s > longest.to_s - longest.from_s)
            longest = run;
    }
    struct stretch found = longest.to_s - longest.from_s >= MOST_OF_IT * held_s ? longest : all;
    double needed_s = rule_threshold(inquiry, "min_coverage_ratio") *
                      json_number_at(inquiry->summary, "wall_seconds");
    found.share = known_s >= needed_s ? held_s / known_s : NAN;
    return found;
}
