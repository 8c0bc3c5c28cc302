/* The rules about GPUs. */
#include <stdio.h>

#include "base/number.h"
#include "insight/rule.h"

#define NAMES_SHOWN 8
/* About what a CUDA context takes. */
#define IN_USE_BYTES (128.0 * (double)MIB)
#define IN_USE_RATIO 0.01
#define FULL_CORE_AT_LEAST 0.9

static const json_t *gpu_at(const struct inquiry *inquiry, size_t device)
{
    return json_array_get(json_object_get(inquiry->summary, "gpus"), device);
}

static double gpu_signal(const struct inquiry *inquiry, const struct trace_row *row,
                         const char *prefix, size_t device)
{
    char name[COLUMN_NAME_SIZE];
    snprintf(name, sizeof name, "%s%zu", prefix, device);
    return rule_cell(inquiry, row, name).mean;
}

static bool was_used(const json_t *gpu)
{
    double own_bytes = json_number_at(gpu, "job_memory_peak_bytes");
    return json_number_at(gpu, "utilization_mean") >= IN_USE_RATIO ||
           (isnan(own_bytes) ? json_number_at(gpu, "memory_peak_bytes") : own_bytes) >=
               IN_USE_BYTES;
}

/* Names the GPUs of which `test` held for long enough, and returns the worst of them, or NULL. */
static const json_t *find_gpus(const struct inquiry *inquiry, row_test *test, struct finding *out)
{
    const json_t *worst = NULL;
    struct buffer names = {0};
    size_t count = 0;
    for (size_t device = 0; gpu_at(inquiry, device); device++) {
        struct stretch stretch = rule_find_stretch(inquiry, test, device);
        if (!(stretch.share > 0 && stretch.share >= rule_threshold(inquiry, "time_ratio")))
            continue;
        if (!worst || stretch.share > out->when.share) {
            worst = gpu_at(inquiry, device);
            out->when = stretch;
        }
        if (++count <= NAMES_SHOWN)
            buffer_printf(&names, "%s%.0f", count > 1 ? ", " : "",
                          json_number_at(gpu_at(inquiry, device), "index"));
    }
    if (worst)
        buffer_printf(&out->evidence, "GPU%s %s%s: ", count > 1 ? "s" : "", names.bytes,
                      count > NAMES_SHOWN ? " and more" : "");
    buffer_free(&names);
    return worst;
}

/* Of the GPUs that the job used at all. */
static double mean_load(const struct inquiry *inquiry, const struct trace_row *row)
{
    double sum = 0, count = 0;
    for (size_t device = 0; gpu_at(inquiry, device); device++) {
        double load = gpu_signal(inquiry, row, "gpu_util_", device);
        if (was_used(gpu_at(inquiry, device)) && !isnan(load)) {
            sum += load;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

static double waits_beside(const struct inquiry *inquiry, const struct trace_row *row, double cause)
{
    double load = mean_load(inquiry, row);
    return isnan(load)                                                ? NAN
           : load < rule_threshold(inquiry, "gpu_ratio") && cause > 0 ? fmin(cause, 1)
                                                                      : 0;
}

enum culprit {
    ALL_CORES,
    STORAGE,
    ONE_CORE,
    CULPRITS
};

static double is_starved_by(const struct inquiry *inquiry, const struct trace_row *row,
                            size_t culprit)
{
    double cores = rule_cell(inquiry, row, "cpu_cores").mean;
    double causes[] = {[ALL_CORES] = cores / rule_figure(inquiry, "cpu_limit") >=
                                     rule_threshold(inquiry, "cpu_ratio"),
                       [STORAGE] = rule_io_waiting(inquiry, row),
                       [ONE_CORE] = cores >= FULL_CORE_AT_LEAST && cores <= ONE_CORE_AT_MOST};
    return waits_beside(inquiry, row, causes[culprit]);
}

bool rule_gpu_starved(const struct inquiry *inquiry, struct finding *out)
{
    static const struct {
        const char *cause, *advice;
    } culprits[] = {
        [ALL_CORES] = {"all the job's cores were busy",
                       "Give it more cores for each GPU, prepare the data beforehand, or move that "
                       "work to the GPU."},
        [STORAGE] = {"the job waited for storage",
                     "Copy the data to the node's own disk first, pack small files into large "
                     "ones, and prefetch."},
        [ONE_CORE] = {"the job kept just one core busy",
                      "Load and prepare data in parallel workers (a DataLoader's num_workers), or "
                      "use larger batches."},
    };
    for (size_t culprit = 0; culprit < CULPRITS; culprit++) {
        out->when = rule_find_stretch(inquiry, is_starved_by, culprit);
        if (!(out->when.share > 0 && out->when.share >= rule_threshold(inquiry, "time_ratio")))
            continue;
        buffer_printf(&out->evidence,
                      "For %.0f%% of the time, GPU utilisation was under %.0f%% while %s. Its mean "
                      "was %.0f%%.",
                      100 * out->when.share, 100 * rule_threshold(inquiry, "gpu_ratio"),
                      culprits[culprit].cause,
                      100 * json_number_at(inquiry->summary, "gpu_utilization_mean"));
        buffer_printf(&out->advice, "%s", culprits[culprit].advice);
        return true;
    }
    return false;
}

/* A MIG instance has SM activity, but no utilisation. */
static double is_idle(const struct inquiry *inquiry, const struct trace_row *row, size_t device)
{
    double load = gpu_signal(inquiry, row, "gpu_util_", device);
    load = isnan(load) ? gpu_signal(inquiry, row, "gpu_sm_", device) : load;
    return rule_truth(load, load < rule_threshold(inquiry, "gpu_ratio"));
}

bool rule_gpu_idle(const struct inquiry *inquiry, struct finding *out)
{
    const json_t *worst = find_gpus(inquiry, is_idle, out);
    if (!worst)
        return false;
    buffer_printf(&out->evidence, "under %.0f%% busy for %.0f%% of the time.",
                  100 * rule_threshold(inquiry, "gpu_ratio"), 100 * out->when.share);
    buffer_printf(
        &out->advice,
        json_number_at(worst, "utilization_mean") >= IN_USE_RATIO
            ? "Run the stages that need no GPU as a job of their own, or overlap them with the "
              "GPU's work."
            : "Check that the program is built with GPU support, and is told to use each GPU.");
    if (rule_may_ask_for_less(inquiry))
        buffer_printf(&out->advice, " Do not ask for GPUs that it does not need.");
    return true;
}

static double is_underused(const struct inquiry *inquiry, const struct trace_row *row,
                           size_t device)
{
    (void)device;
    double load = mean_load(inquiry, row);
    return rule_truth(load, load < rule_threshold(inquiry, "gpu_ratio"));
}

bool rule_gpu_underused(const struct inquiry *inquiry, struct finding *out)
{
    out->when = rule_find_stretch(inquiry, is_underused, 0);
    if (rule_has_found(inquiry, "gpu-starved") || rule_has_found(inquiry, "gpu-idle") ||
        rule_has_found(inquiry, "gpu-imbalance") ||
        !(out->when.share > 0 && out->when.share >= rule_threshold(inquiry, "time_ratio")))
        return false;
    buffer_printf(&out->evidence,
                  "GPU utilisation was under %.0f%% for %.0f%% of the time, and %.0f%% on average.",
                  100 * rule_threshold(inquiry, "gpu_ratio"), 100 * out->when.share,
                  100 * json_number_at(inquiry->summary, "gpu_utilization_mean"));
    buffer_printf(&out->advice, "Try more loading workers and larger batches, and look for waits "
                                "on the network or between host and GPU.");
    return true;
}

static double has_load(const struct inquiry *inquiry, const struct trace_row *row, size_t device)
{
    return rule_truth(gpu_signal(inquiry, row, "gpu_util_", device), true);
}

bool rule_gpu_imbalance(const struct inquiry *inquiry, struct finding *out)
{
    const json_t *least = NULL, *most = NULL;
    for (size_t device = 0; gpu_at(inquiry, device); device++) {
        const json_t *gpu = gpu_at(inquiry, device);
        double load = json_number_at(gpu, "utilization_mean");
        if (isnan(rule_find_stretch(inquiry, has_load, device).share))
            continue;
        least = load >= json_number_at(least, "utilization_mean") ? least : gpu;
        most = load <= json_number_at(most, "utilization_mean") ? most : gpu;
    }
    double low = json_number_at(least, "utilization_mean"),
           high = json_number_at(most, "utilization_mean");
    if (!rule_is_uneven(inquiry, low, high))
        return false;
    buffer_printf(&out->evidence, "GPU %.0f was %.0f%% busy, and GPU %.0f only %.0f%%.",
                  json_number_at(most, "index"), 100 * high, json_number_at(least, "index"),
                  100 * low);
    buffer_printf(&out->advice, "Start one process for each GPU, make sure that each picks its "
                                "own, and divide the work evenly.");
    return true;
}

static double is_thinly_used(const struct inquiry *inquiry, const struct trace_row *row,
                             size_t device)
{
    double load = gpu_signal(inquiry, row, "gpu_util_", device),
           activity = gpu_signal(inquiry, row, "gpu_sm_", device);
    return rule_truth(load + activity, load >= rule_threshold(inquiry, "gpu_ratio") &&
                                           activity < rule_threshold(inquiry, "sm_ratio"));
}

bool rule_gpu_low_sm(const struct inquiry *inquiry, struct finding *out)
{
    const json_t *worst = find_gpus(inquiry, is_thinly_used, out);
    if (!worst)
        return false;
    buffer_printf(&out->evidence,
                  "a kernel ran %.0f%% of the time, but on average only %.0f%% of the "
                  "multiprocessors worked.",
                  100 * json_number_at(worst, "utilization_mean"),
                  100 * json_number_at(worst, "sm_activity_mean"));
    buffer_printf(&out->advice, "Its kernels are too small for this GPU. Use larger batches, fuse "
                                "operations, or run several tasks on it at once.");
    return true;
}

static double is_throttled(const struct inquiry *inquiry, const struct trace_row *row,
                           size_t device)
{
    return gpu_signal(inquiry, row, "gpu_throttled_", device);
}

bool rule_gpu_throttled(const struct inquiry *inquiry, struct finding *out)
{
    const json_t *worst = find_gpus(inquiry, is_throttled, out);
    if (!worst)
        return false;
    const json_t *reasons = json_object_get(worst, "throttle_reasons");
    double power = fmax(json_number_at(reasons, "power_cap"), 0),
           heat = json_number_at(reasons, "thermal");
    bool is_hot = heat >= power;
    /* A GPU that works hard runs at its power limit by design. */
    out->is_note = !is_hot && power >= out->when.share / 2;
    buffer_printf(&out->evidence, "slowed by %s for %.0f%% of the time.",
                  is_hot         ? "heat"
                  : out->is_note ? "the power limit"
                                 : "the hardware",
                  100 * out->when.share);
    if (!isnan(json_number_at(worst, "core_clock_mean_hertz") +
               json_number_at(worst, "core_clock_max_hertz")))
        buffer_printf(&out->evidence, " The clock averaged %.0f of %.0f MHz.",
                      json_number_at(worst, "core_clock_mean_hertz") / 1e6,
                      json_number_at(worst, "core_clock_max_hertz") / 1e6);
    buffer_printf(
        &out->advice,
        out->is_note
            ? "That is usual under heavy load. Lower precision does more work for each watt."
            : "Tell the administrators, since its cooling or power supply may be at fault, and use "
              "another node meanwhile.");
    return true;
}
