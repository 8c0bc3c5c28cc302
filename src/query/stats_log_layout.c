/* The numeric columns of jobstats' logs. docs/jobstats.md lists them. */
#include "base/number.h"
#include "query/stats_log.h"

#define PER_MIB (1.0 / (double)MIB)

static const struct stats_column cpu_columns[] = {
    {"job_cores", "cores", "cpu_cores", false, 1, true, "job_cores_limit"},
    {"node_cores", "cores", "cpu_cores", true, 1, true, "node_cores_total"},
    {"node_cpu_percent", "%", "cpu_util_avg", true, 1, true, NULL},
    {"job_memory_gib", "GiB", "memory", false, 1, false, "job_memory_limit_gib"},
    {"job_memory_peak_gib", "GiB", "memory_peak", false, 1, false, NULL},
    {"job_cache_gib", "GiB", "memory_cache", false, 1, false, NULL},
    {"node_memory_gib", "GiB", "memory", true, 1, false, "node_memory_total_gib"},
    {0},
};

static const struct stats_column gpu_columns[] = {
    {"gpu_percent", "%", "gpu_util_", false, 1, false, NULL},
    {"memory_busy_percent", "%", "gpu_band_", false, 1, false, NULL},
    {"memory_gib", "GiB", "gpu_mem_", false, 1, false, "memory_total_gib"},
    {0},
};

static const struct stats_column io_columns[] = {
    {"tmpdir_read_mib_s", "MiB/s", "scratch_read", true, PER_MIB, true, NULL},
    {"tmpdir_write_mib_s", "MiB/s", "scratch_write", true, PER_MIB, true, NULL},
    {"job_read_mib_s", "MiB/s", "io_read", false, PER_MIB, true, NULL},
    {"job_write_mib_s", "MiB/s", "io_write", false, PER_MIB, true, NULL},
    {0},
};

const struct stats_log_layout stats_log_layouts[STATS_LOG_KINDS] = {
    [STATS_LOG_CPU] = {"cpu", cpu_columns},
    [STATS_LOG_GPU] = {"gpu", gpu_columns},
    [STATS_LOG_IO] = {"io", io_columns},
};
