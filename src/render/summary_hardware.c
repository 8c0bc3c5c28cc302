/* The summary's rows for GPUs, energy and hardware counters. */
#include <stdarg.h>
#include <stdio.h>

#include "render/summary_rows.h"

/* A row that appears with its first item. */
struct row {
    struct buffer *out;
    const char *label;
    bool has_begun;
};

static void add(struct row *row, const char *format, ...) __attribute__((format(printf, 2, 3)));

static void add(struct row *row, const char *format, ...)
{
    char item[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    if (!row->has_begun)
        begin_row(row->out, row->label);
    buffer_printf(row->out, "%s%s", row->has_begun ? ", " : "", item);
    row->has_begun = true;
}

static void add_share(struct row *row, const char *what, const json_t *object, const char *key)
{
    if (has(object, key))
        add(row, "%s %.0f%%", what, 100 * json_number_at(object, key));
}

static void write_load(struct buffer *out, const json_t *gpu)
{
    char label[32];
    snprintf(label, sizeof label, "GPU %.0f", json_number_at(gpu, "index"));
    struct row row = {out, label, false};
    if (has(gpu, "utilization_mean"))
        add(&row, "%.0f%% busy", 100 * json_number_at(gpu, "utilization_mean"));
    else
        add(&row, "load unavailable");
    if (has(gpu, "memory_peak_bytes"))
        add(&row, "peak memory %s of %s", bytes_at(gpu, "memory_peak_bytes").text,
            bytes_at(gpu, "memory_total_bytes").text);
    /* A sign that the figures are not the job's alone. */
    if (json_number_at(gpu, "job_memory_peak_bytes") <
        0.9 * json_number_at(gpu, "memory_peak_bytes") - 0x1p27)
        add(&row, "%s of it the job's", bytes_at(gpu, "job_memory_peak_bytes").text);
    buffer_printf(out, " (%s)", json_string_at(gpu, "name"));
}

static void write_activity(struct buffer *out, const json_t *gpu)
{
    struct row row = {out, "", false};
    add_share(&row, "SM activity", gpu, "sm_activity_mean");
    add_share(&row, "occupancy", gpu, "sm_occupancy_mean");
    add_share(&row, "tensor cores", gpu, "tensor_activity_mean");
    add_share(&row, "memory bandwidth", gpu, "dram_bandwidth_mean");
}

static const char *main_reason(const json_t *gpu)
{
    const json_t *reasons = json_object_get(gpu, "throttle_reasons");
    double power =
        fmax(json_number_at(reasons, "power_cap"), json_number_at(reasons, "power_brake"));
    double heat = json_number_at(reasons, "thermal");
    return heat >= fmax(power, 0) ? "heat" : power > 0 ? "its power limit" : "the hardware";
}

static void write_health(struct buffer *out, const json_t *gpu)
{
    struct row row = {out, "", false};
    if (has(gpu, "power_mean_watts") && has(gpu, "power_limit_watts"))
        add(&row, "%.0f of %.0f W", json_number_at(gpu, "power_mean_watts"),
            json_number_at(gpu, "power_limit_watts"));
    else if (has(gpu, "power_mean_watts"))
        add(&row, "%.0f W", json_number_at(gpu, "power_mean_watts"));
    if (has(gpu, "temperature_peak_celsius"))
        add(&row, "up to %.0f C", json_number_at(gpu, "temperature_peak_celsius"));
    if (json_number_at(gpu, "throttled_ratio") >= 0.005)
        add(&row, "slowed by %s %.0f%% of the time", main_reason(gpu),
            100 * json_number_at(gpu, "throttled_ratio"));
    if (json_number_at(gpu, "ecc_uncorrected") > 0)
        add(&row, "uncorrected memory errors: %.0f", json_number_at(gpu, "ecc_uncorrected"));
    if (json_is_true(json_object_get(gpu, "was_lost")))
        add(&row, "lost to the driver");
}

void summary_rows_gpus(struct buffer *out, const json_t *gpus)
{
    size_t index;
    const json_t *gpu;
    json_array_foreach (gpus, index, gpu) {
        write_load(out, gpu);
        write_activity(out, gpu);
        write_health(out, gpu);
    }
}

void summary_rows_energy(struct buffer *out, const json_t *summary)
{
    static const struct {
        const char *key, *what;
    } parts[] = {{"gpu_energy_joules", "GPUs"},
                 {"node_cpu_energy_joules", "the node's CPUs"},
                 {"node_dram_energy_joules", "its memory"}};
    struct row row = {out, "Energy", false};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (has(summary, parts[i].key))
            add(&row, "%s %s%s", parts[i].what, bound_of(summary, parts[i].key),
                humanize_energy(json_number_at(summary, parts[i].key)).text);
}

void summary_rows_counters(struct buffer *out, const char *label, const json_t *level)
{
    struct row row = {out, label, false};
    if (has(level, "instructions_per_cycle"))
        add(&row, "%.2f instructions per cycle", json_number_at(level, "instructions_per_cycle"));
    add_share(&row, "L2 hits", level, "l2_hit_ratio");
    add_share(&row, "L3 hits", level, "l3_hit_ratio");
    if (has(level, "memory_bandwidth_bytes_per_second"))
        add(&row, "memory traffic %s/s", bytes_at(level, "memory_bandwidth_bytes_per_second").text);
    else if (has(level, "memory_bandwidth_estimate_bytes_per_second"))
        add(&row, "memory reads %s/s (estimate)",
            bytes_at(level, "memory_bandwidth_estimate_bytes_per_second").text);
}
