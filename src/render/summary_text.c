#include "render/summary_text.h"

#include <math.h>
#include <string.h>

#include "metric/catalogue.h"
#include "recording/reasons.h"
#include "render/summary_rows.h"

#define NAMES_SHOWN 4

static struct phrase duration_at(const json_t *object, const char *key)
{
    return humanize_duration(json_number_at(object, key));
}

void summary_text_write_subject(struct buffer *out, const json_t *summary)
{
    const json_t *slurm = json_object_get(summary, "slurm");
    const char *command = json_string_at(summary, "command"), *id = json_string_at(slurm, "job_id");
    const char *name = json_string_at(slurm, "job_name"),
               *host = json_string_at(slurm, "node") ? json_string_at(slurm, "node")
                                                     : json_string_at(summary, "host");
    size_t count = json_array_size(json_object_get(summary, "recordings"));
    if (count && !json_object_get(summary, "imbalance")) {
        buffer_printf(out, "All %zu recordings", count);
        return;
    }
    const char *mode = json_string_at(summary, "mode");
    if (mode && host && strcmp(mode, "node") == 0) {
        buffer_printf(out, "The node %s", host);
        return;
    }
    if (command || !id)
        buffer_printf(out, "%s%s", command ? command : "A job", id ? " in job " : "");
    if (id)
        buffer_printf(out, "%s%s", command ? "" : "Job ", id);
    if (json_string_at(slurm, "array_task"))
        buffer_printf(out, " [%s]", json_string_at(slurm, "array_task"));
    if (name)
        buffer_printf(out, " (%s)", name);
    if (host)
        buffer_printf(out, " on %s", host);
    if (count)
        buffer_printf(out, " on %zu nodes", count);
}

static void write_outcome(struct buffer *out, const json_t *summary)
{
    double signal = json_number_at(summary, "signal");
    if (signal > 0 && signal < 128)
        buffer_printf(out, ": ended by signal %.0f (%s)", signal, strsignal((int)signal));
    else if (has(summary, "exit_code"))
        buffer_printf(out, ": exit status %.0f", json_number_at(summary, "exit_code"));
}

static void write_cpu(struct buffer *out, const json_t *level)
{
    if (!has(level, "cpu_seconds"))
        return;
    begin_row(out, "CPU time");
    buffer_printf(out, "%s%s", bound_of(level, "cpu_seconds"),
                  duration_at(level, "cpu_seconds").text);
    if (has(level, "cpu_system_seconds"))
        buffer_printf(out, " (%s in the kernel)", duration_at(level, "cpu_system_seconds").text);
    if (!has(level, "cpu_efficiency"))
        return;
    double limit = json_number_at(level, "cpu_limit");
    begin_row(out, "CPU use");
    buffer_printf(out, "%s of %s core%s: %.0f%% efficiency",
                  humanize_number(json_number_at(level, "cpu_cores_mean"), 2).text,
                  humanize_number(limit, 2).text, limit == 1 ? "" : "s",
                  100 * json_number_at(level, "cpu_efficiency"));
}

static void write_memory(struct buffer *out, const json_t *level)
{
    if (!has(level, "memory_peak_bytes"))
        return;
    bool estimate = json_is_true(json_object_get(level, "memory_peak_is_estimate"));
    begin_row(out, "Peak memory");
    buffer_printf(out, "%s%s%s", bound_of(level, "memory_peak_bytes"),
                  bytes_at(level, "memory_peak_bytes").text, estimate ? " (estimate)" : "");
    if (has(level, "memory_efficiency"))
        buffer_printf(out, " of %s: %.0f%% used", bytes_at(level, "memory_limit_bytes").text,
                      100 * json_number_at(level, "memory_efficiency"));
    if (has(level, "page_cache_peak_bytes"))
        buffer_printf(out, "; page cache, apart: %s",
                      bytes_at(level, "page_cache_peak_bytes").text);
}

static void write_io(struct buffer *out, const json_t *level)
{
    if (!has(level, "io_read_bytes"))
        return;
    begin_row(out, "Disk");
    buffer_printf(out, "read %s%s, wrote %s%s", bound_of(level, "io_read_bytes"),
                  bytes_at(level, "io_read_bytes").text, bound_of(level, "io_write_bytes"),
                  bytes_at(level, "io_write_bytes").text);
}

static void write_tasks(struct buffer *out, const json_t *summary)
{
    double processes = json_number_at(summary, "processes_peak");
    double threads = json_number_at(summary, "threads_peak");
    double left = json_number_at(summary, "processes_at_end");
    if (!(processes > 0))
        return;
    begin_row(out, "Processes");
    buffer_printf(out, "up to %.0f at a sample, with %.0f thread%s", processes, threads,
                  threads == 1 ? "" : "s");
    if (left > 0 && has(summary, "exit_code"))
        buffer_printf(out, "; %.0f outlived the command", left);
}

static void write_top(struct buffer *out, const char *label, const json_t *commands,
                      const char *key, struct phrase (*format)(const json_t *, const char *))
{
    for (size_t i = 0; i < json_array_size(commands) && i < NAMES_SHOWN; i++) {
        const json_t *command = json_array_get(commands, i);
        if (i == 0)
            begin_row(out, label);
        buffer_printf(out, "%s%s %s", i ? ", " : "", json_string_at(command, "command"),
                      format(command, key).text);
    }
}

static void write_commands(struct buffer *out, const json_t *summary)
{
    const json_t *by_cpu = json_object_get(summary, "top_cpu");
    write_top(out, "Most CPU", by_cpu, "cpu_seconds", duration_at);
    double unnamed_s = json_number_at(summary, "cpu_unnamed_seconds");
    if (json_array_size(by_cpu) && unnamed_s > 0.05 * json_number_at(summary, "cpu_seconds") + 0.01)
        buffer_printf(out, "; between samples, unnamed: %s", humanize_duration(unnamed_s).text);
    write_top(out, "Most memory", json_object_get(summary, "top_memory"), "memory_peak_bytes",
              bytes_at);
}

static void write_other_level(struct buffer *out, const char *label, const json_t *level)
{
    if (!has(level, "cpu_seconds"))
        return;
    begin_row(out, label);
    buffer_printf(out, "CPU time %s%s, peak memory %s%s", bound_of(level, "cpu_seconds"),
                  duration_at(level, "cpu_seconds").text, bound_of(level, "memory_peak_bytes"),
                  bytes_at(level, "memory_peak_bytes").text);
}

static void write_levels(struct buffer *out, const json_t *summary)
{
    const json_t *levels = json_object_get(summary, "levels");
    const json_t *node = json_object_get(levels, "system");
    if (json_object_get(levels, "process"))
        write_other_level(out, "Slurm job", json_object_get(levels, "slurm"));
    write_other_level(out, "Your user", json_object_get(levels, "user"));
    if (!has(node, "cpu_busy_ratio"))
        return;
    begin_row(out, "Whole node");
    buffer_printf(out, "CPUs %.0f%% busy", 100 * json_number_at(node, "cpu_busy_ratio"));
    if (has(node, "network_received_bytes"))
        buffer_printf(out, "; network received %s, sent %s",
                      bytes_at(node, "network_received_bytes").text,
                      bytes_at(node, "network_sent_bytes").text);
    summary_rows_counters(out, "", node);
}

/* What most nodes lack would bury the rest. */
static bool is_commonplace(const char *key, enum reason_code code)
{
    enum metric_id metric = metric_find(key);
    bool is_gpu_detail =
        strstr(key, "gpu_") && metric != METRIC_GPU_UTILIZATION && metric != METRIC_GPU_MEMORY_USED;
    return is_gpu_detail || metric == METRIC_JOB_PAGE_CACHE || metric == METRIC_RAPL_PACKAGE ||
           metric == METRIC_MEMORY_BANDWIDTH || reason_is_lack_of_gpu(code) ||
           code == REASON_COUNTERS_OFF || code == REASON_COLLECTOR_OFF;
}

/* One row for each reason, with all the keys that it holds for. */
static void write_reasons(struct buffer *out, const char *label, reason_list reasons,
                          enum summary_detail detail)
{
    json_t *keys_by_reason = json_object(), *value;
    const char *reason;
    EACH (one, reasons) {
        const char *key = one->name;
        reason = reason_text(one->reason);
        if (detail == SUMMARY_BRIEF && is_commonplace(key, one->reason.code))
            continue;
        const char *before = json_string_at(keys_by_reason, reason);
        json_object_set_new(keys_by_reason, reason,
                            json_sprintf("%s%s%s", before ? before : "", before ? ", " : "", key));
    }
    json_object_foreach (keys_by_reason, reason, value) {
        begin_row(out, label);
        size_t start = out->length;
        buffer_printf(out, "%s: %s", json_string_value(value), reason);
        text_make_printable(out->bytes + start);
    }
    json_decref(keys_by_reason);
    free(reasons.items);
}

static void write_caveats(struct buffer *out, const json_t *summary, enum summary_detail detail)
{
    size_t index;
    const json_t *loss;
    write_reasons(out, "Lower bound", reasons_list(summary, REASONS_LOWER_BOUNDS), detail);
    write_reasons(out, "Unavailable", reasons_list(summary, REASONS_UNAVAILABLE), detail);
    json_array_foreach (json_object_get(summary, "missing"), index, loss) {
        begin_row(out, "Incomplete");
        buffer_printf(out, "%s", json_string_value(loss));
    }
}

static void write_totals(struct buffer *out, const json_t *summary)
{
    if (has(summary, "wall_seconds")) {
        begin_row(out, "Wall time");
        buffer_printf(out, "%s", duration_at(summary, "wall_seconds").text);
    }
    write_cpu(out, summary);
    write_memory(out, summary);
    write_io(out, summary);
}

static void write_one(struct buffer *out, const json_t *summary, enum summary_detail detail)
{
    summary_text_write_subject(out, summary);
    write_outcome(out, summary);
    write_totals(out, summary);
    summary_rows_counters(out, "Counters", summary);
    summary_rows_gpus(out, json_object_get(summary, "gpus"));
    summary_rows_energy(out, summary);
    write_tasks(out, summary);
    write_commands(out, summary);
    write_levels(out, summary);
    write_caveats(out, summary, detail);
    if (json_string_at(summary, "file")) {
        begin_row(out, "Recording");
        double samples = json_number_at(summary, "samples");
        buffer_printf(out, "%s, %.0f sample%s", json_string_at(summary, "file"), samples,
                      samples == 1 ? "" : "s");
        if (json_is_true(json_object_get(summary, "has_profile")))
            buffer_printf(out,
                          "; `jobvitals flame` and `jobvitals report` show what --profile found");
    }
    summary_rows_phases(out, json_object_get(summary, "phases"));
    summary_rows_profile(out, json_object_get(summary, "profile"));
}

static void write_nodes(struct buffer *out, const json_t *summary, enum summary_detail detail)
{
    const json_t *one, *loss, *marked = NULL, *profiled = NULL;
    size_t index, k;
    write_caveats(out, summary, detail);
    json_array_foreach (json_object_get(summary, "recordings"), index, one) {
        json_array_foreach (json_object_get(one, "missing"), k, loss) {
            begin_row(out, "Incomplete");
            buffer_printf(out, "%s: %s", json_string_at(one, "node"), json_string_value(loss));
        }
        marked = !marked && json_array_size(json_object_get(one, "phases")) ? one : marked;
        profiled = !profiled && json_is_object(json_object_get(one, "profile")) ? one : profiled;
    }
    summary_rows_nodes(out, summary);
    if (marked) {
        buffer_printf(out, "\n\n  On %s:", json_string_at(marked, "node"));
        summary_rows_phases(out, json_object_get(marked, "phases"));
    }
    if (profiled) {
        buffer_printf(out, "\n\n  On %s:", json_string_at(profiled, "node"));
        summary_rows_profile(out, json_object_get(profiled, "profile"));
    }
}

static void write_several(struct buffer *out, const json_t *summary, enum summary_detail detail)
{
    bool are_nodes = json_object_get(summary, "imbalance");
    const json_t *one;
    size_t index;
    json_array_foreach (are_nodes ? NULL : json_object_get(summary, "recordings"), index, one) {
        write_one(out, one, detail);
        buffer_printf(out, "\n\n");
    }
    summary_text_write_subject(out, summary);
    write_outcome(out, summary);
    write_totals(out, summary);
    summary_rows_energy(out, summary);
    if (are_nodes)
        write_nodes(out, summary, detail);
}

void summary_text_write(struct buffer *out, const json_t *summary, enum summary_detail detail)
{
    (json_object_get(summary, "recordings") ? write_several : write_one)(out, summary, detail);
    bool has_advice = json_array_size(json_object_get(summary, "findings")) ||
                      json_is_object(json_object_get(summary, "next_run")) ||
                      json_is_true(json_object_get(summary, "out_of_memory"));
    if (has_advice || detail == SUMMARY_FULL)
        summary_rows_advice(out, summary);
    buffer_printf(out, "\n");
}
