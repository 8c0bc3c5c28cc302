/* Each core's clock, and how often heat has slowed it. */
#include <string.h>

#include "base/file.h"
#include "collect/node/value_files.h"

#define CORES "/sys/devices/system/cpu"

static void add_limit(struct value_files *files, enum metric_id metric, const char *const *labels,
                      const char *core, const char *name)
{
    int64_t khz;
    if (file_read_integer(&khz, "%s/cpufreq/%s", core, name))
        value_files_add_fixed(files, metric, labels, khz);
}

static void add_throttles(struct value_files *files, const char *core)
{
    char *package = file_read_line("%s/topology/physical_package_id", core);
    char *number = file_read_line("%s/topology/core_id", core);
    if (package && number) {
        value_files_add(files, METRIC_CPU_CORE_THROTTLES,
                        LABELS("core", number, "package", package), core,
                        "thermal_throttle/core_throttle_count");
        value_files_add(files, METRIC_CPU_PACKAGE_THROTTLES, LABELS("package", package), core,
                        "thermal_throttle/package_throttle_count");
    }
    free(package);
    free(number);
}

static void find_cores(struct value_files *files, const char *root)
{
    string_list cores = file_list_paths("cpu[0-9]*", "%s" CORES, root);
    EACH (core, cores) {
        const char *const *labels = LABELS("cpu", basename(*core) + strlen("cpu"));
        value_files_add(files, METRIC_CPU_FREQUENCY, labels, *core, "cpufreq/scaling_cur_freq");
        add_limit(files, METRIC_CPU_FREQUENCY_FLOOR, labels, *core, "scaling_min_freq");
        add_limit(files, METRIC_CPU_FREQUENCY_CEILING, labels, *core, "scaling_max_freq");
        add_limit(files, METRIC_CPU_FREQUENCY_MAX, labels, *core, "cpuinfo_max_freq");
        add_throttles(files, *core);
    }
    string_list_free(&cores);
}

static bool sample_cpufreq(void *state, struct tick *tick, struct error *why)
{
    return value_files_sample(state, find_cores, tick) ||
           error_coded(why, REASON_NO_HARDWARE,
                       "no cpufreq driver is loaded, as is usual in a virtual machine");
}

const struct collector cpufreq_collector = {
    .name = "cpufreq",
    .about = "clock of each core, and thermal throttling",
    .headline_metrics = METRICS(METRIC_CPU_FREQUENCY),
    .may_block = true, /* older kernels sleep 10 ms to measure an idle core */
    .state_bytes = sizeof(struct value_files),
    .sample = sample_cpufreq,
    .close = value_files_close,
};
