/* The rules about GPUs. */
#include "insight/rule.h"

#define NAMES_SHOWN 8
/* About what a CUDA context takes. */
#define IN_USE_BYTES (128.0 * (double)MIB)
#define IN_USE_RATIO 0.01
#define FULL_CORE_AT_LEAST 0.9

static bool was_used(const struct gpu_usage *gpu)
{
    return gpu->utilization_mean >= IN_USE_RATIO ||
           (isnan(gpu->job_memory_peak_bytes) ? gpu->memory_peak_bytes
                                              : gpu->job_memory_peak_bytes) >= IN_USE_BYTES;
}

/* Names the GPUs of which `test` held for long enough, and returns the worst of them, or NULL. */
static const struct gpu_usage *find_gpus(const struct judged_job *job, const struct job_part *part,
                                         row_test *test, struct finding *out)
{
    const struct gpu_usage *worst = NULL;
    struct buffer names = {0};
    size_t count = 0;
    EACH (gpu, part->usage.gpus) {
        struct stretch stretch =
            rule_find_stretch(job, part, test, (size_t)(gpu - part->usage.gpus.items));
        if (!(stretch.share > 0 && stretch.share >= rule_threshold(job, "time_ratio")))
            continue;
        if (stretch.share > out->strength && rule_take_stretch(out, stretch))
            worst = gpu;
        if (++count <= NAMES_SHOWN)
            buffer_printf(&names, "%s%.0f", count > 1 ? ", " : "", gpu->index);
    }
    if (worst)
        buffer_printf(&out->evidence, "GPU%s %s%s: ", count > 1 ? "s" : "", names.bytes,
                      count > NAMES_SHOWN ? " and more" : "");
    buffer_free(&names);
    return worst;
}

/* Of the GPUs that the job used at all. */
static double mean_load(struct moment at)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < at.part->usage.gpus.count; i++) {
        if (was_used(&at.part->usage.gpus.items[i]) && !isnan(at.row->gpus[i].gpu_utilization)) {
            sum += at.row->gpus[i].gpu_utilization;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

enum culprit {
    ALL_CORES,
    STORAGE,
    ONE_CORE,
    CULPRITS
};

static double is_starved_by(struct moment at)
{
    double cores = at.row->cpu_cores, load = mean_load(at);
    double causes[] = {[ALL_CORES] = cores / at.part->usage.judged.core_limit >=
                                     rule_threshold(at.job, "cpu_ratio"),
                       [STORAGE] = fmin(fmax(rule_io_waiting(at.row), 0), 1),
                       [ONE_CORE] = cores >= FULL_CORE_AT_LEAST && cores <= ONE_CORE_AT_MOST};
    return rule_truth(load, load < rule_threshold(at.job, "gpu_ratio")) * causes[at.choice];
}

bool rule_gpu_starved(const struct judged_job *job, const struct job_part *part,
                      struct finding *out)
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
    for (size_t culprit = 0; part->usage.gpus.count && culprit < CULPRITS; culprit++) {
        if (!rule_take_stretch(out, rule_find_stretch(job, part, is_starved_by, culprit)) ||
            out->strength < rule_threshold(job, "time_ratio"))
            continue;
        buffer_printf(&out->evidence,
                      "For %.0f%% of the time, GPU utilisation was under %.0f%% while %s. Its mean "
                      "was %.0f%%.",
                      100 * out->strength, 100 * rule_threshold(job, "gpu_ratio"),
                      culprits[culprit].cause, 100 * part->usage.total.gpu_utilization_mean);
        buffer_printf(&out->advice, "%s", culprits[culprit].advice);
        return true;
    }
    return false;
}

/* A MIG instance has SM activity, but no utilisation. */
static double is_idle(struct moment at)
{
    const struct gpu_signals *gpu = &at.row->gpus[at.choice];
    double load = isnan(gpu->gpu_utilization) ? gpu->gpu_sm_activity : gpu->gpu_utilization;
    return rule_truth(load, load < rule_threshold(at.job, "gpu_ratio"));
}

bool rule_gpu_idle(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    const struct gpu_usage *worst = find_gpus(job, part, is_idle, out);
    if (!worst)
        return false;
    buffer_printf(&out->evidence, "under %.0f%% busy for %.0f%% of the time.",
                  100 * rule_threshold(job, "gpu_ratio"), 100 * out->strength);
    buffer_printf(
        &out->advice,
        worst->utilization_mean >= IN_USE_RATIO
            ? "Run the stages that need no GPU as a job of their own, or overlap them with the "
              "GPU's work."
            : "Check that the program is built with GPU support, and is told to use each GPU.");
    if (rule_may_ask_for_less(job))
        buffer_printf(&out->advice, " Do not ask for GPUs that it does not need.");
    return true;
}

static double is_underused(struct moment at)
{
    double load = mean_load(at);
    return rule_truth(load, load < rule_threshold(at.job, "gpu_ratio"));
}

bool rule_gpu_underused(const struct judged_job *job, const struct job_part *part,
                        struct finding *out)
{
    if (!job->usage->gpus.count || job->lacks_nodes || rule_has_found(job, "gpu-starved") ||
        rule_has_found(job, "gpu-idle") || rule_has_found(job, "gpu-imbalance") ||
        !rule_take_stretch(out, rule_find_stretch(job, part, is_underused, 0)) ||
        out->strength < rule_threshold(job, "time_ratio"))
        return false;
    buffer_printf(&out->evidence,
                  "GPU utilisation was under %.0f%% for %.0f%% of the time, and %.0f%% on average.",
                  100 * rule_threshold(job, "gpu_ratio"), 100 * out->strength,
                  100 * job->usage->total.gpu_utilization_mean);
    buffer_printf(&out->advice, "Try more loading workers and larger batches, and look for waits "
                                "on the network or between host and GPU.");
    return true;
}

static double has_load(struct moment at)
{
    return rule_truth(at.row->gpus[at.choice].gpu_utilization, true);
}

bool rule_gpu_imbalance(const struct judged_job *job, const struct job_part *part,
                        struct finding *out)
{
    const struct gpu_usage *least = NULL, *most = NULL;
    EACH (gpu, part->usage.gpus) {
        size_t place = (size_t)(gpu - part->usage.gpus.items);
        if (isnan(rule_find_stretch(job, part, has_load, place).share))
            continue;
        least = least && gpu->utilization_mean >= least->utilization_mean ? least : gpu;
        most = most && gpu->utilization_mean <= most->utilization_mean ? most : gpu;
    }
    if (!least || !most || !rule_is_uneven(job, least->utilization_mean, most->utilization_mean))
        return false;
    out->strength = most->utilization_mean - least->utilization_mean;
    buffer_printf(&out->evidence, "GPU %.0f was %.0f%% busy, and GPU %.0f only %.0f%%.",
                  most->index, 100 * most->utilization_mean, least->index,
                  100 * least->utilization_mean);
    buffer_printf(&out->advice, "Start one process for each GPU, make sure that each picks its "
                                "own, and divide the work evenly.");
    return true;
}

static double is_thinly_used(struct moment at)
{
    const struct gpu_signals *gpu = &at.row->gpus[at.choice];
    return rule_truth(gpu->gpu_utilization + gpu->gpu_sm_activity,
                      gpu->gpu_utilization >= rule_threshold(at.job, "gpu_ratio") &&
                          gpu->gpu_sm_activity < rule_threshold(at.job, "sm_ratio"));
}

bool rule_gpu_low_sm(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    const struct gpu_usage *worst = find_gpus(job, part, is_thinly_used, out);
    if (!worst)
        return false;
    buffer_printf(&out->evidence,
                  "a kernel ran %.0f%% of the time, but on average only %.0f%% of the "
                  "multiprocessors worked.",
                  100 * worst->utilization_mean, 100 * worst->sm_activity_mean);
    buffer_printf(&out->advice, "Its kernels are too small for this GPU. Use larger batches, fuse "
                                "operations, or run several tasks on it at once.");
    return true;
}

static double is_throttled(struct moment at)
{
    return at.row->gpus[at.choice].gpu_throttled;
}

bool rule_gpu_throttled(const struct judged_job *job, const struct job_part *part,
                        struct finding *out)
{
    const struct gpu_usage *worst = find_gpus(job, part, is_throttled, out);
    if (!worst)
        return false;
    double power = gpu_usage_throttled_by(worst, "power_cap");
    double heat = gpu_usage_throttled_by(worst, "thermal");
    bool is_hot = heat > 0 && heat >= power;
    /* A GPU that works hard runs at its power limit by design. */
    out->is_note = !is_hot && power >= out->strength / 2;
    buffer_printf(&out->evidence, "slowed by %s for %.0f%% of the time.",
                  is_hot         ? "heat"
                  : out->is_note ? "the power limit"
                                 : "the hardware",
                  100 * out->strength);
    if (!isnan(worst->core_clock_mean_hertz + worst->core_clock_max_hertz))
        buffer_printf(&out->evidence, " The clock averaged %.0f of %.0f MHz.",
                      worst->core_clock_mean_hertz / 1e6, worst->core_clock_max_hertz / 1e6);
    buffer_printf(
        &out->advice,
        out->is_note
            ? "That is usual under heavy load. Lower precision does more work for each watt."
            : "Tell the administrators, since its cooling or power supply may be at fault, and use "
              "another node meanwhile.");
    return true;
}
