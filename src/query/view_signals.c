/* The columns that findings and phases rest on. */
#include "query/levels.h"
#include "query/view_build.h"

static const struct built_in_column job_signals[] = {
    {"cpu_cores", "cores", FROM_JOB, METRIC_JOB_CPU, .weight = 1},
    {"cpu_throttled", "cores", FROM_JOB, METRIC_JOB_THROTTLED, .weight = 1},
    {"memory", "bytes", FROM_JOB, METRIC_JOB_MEMORY, .weight = 1},
    {"memory_peak", "bytes", FROM_JOB, METRIC_JOB_MEMORY_PEAK, .weight = 1},
    {"memory_cell_peak", "bytes", FROM_JOB, METRIC_JOB_MEMORY_CELL_PEAK, .weight = 1},
    {"oom_kills", "per second", FROM_JOB, METRIC_JOB_OOM_KILLS, .weight = 1},
    {"io_read", "bytes/s", FROM_JOB, METRIC_JOB_READ_BYTES, .weight = 1},
    {"io_write", "bytes/s", FROM_JOB, METRIC_JOB_WRITE_BYTES, .weight = 1},
    {"io_waiting", "count", FROM_JOB, METRIC_JOB_BLOCKED, .weight = 1},
    {0},
};

static const struct built_in_column node_signals[] = {
    {"node_read", "bytes/s", FROM_NODE, METRIC_DISK_READ_BYTES, .weight = 1},
    {"node_write", "bytes/s", FROM_NODE, METRIC_DISK_WRITE_BYTES, .weight = 1},
    {"node_cores", "cores", FROM_NODE, METRIC_NODE_CPU_MODE, .weight = 1},
    {"node_iowait", "cores", FROM_NODE, METRIC_NODE_CPU, 1, .label = {"mode", "iowait"}},
    {"node_idle", "cores", FROM_NODE, METRIC_NODE_CPU_MODE, 1, .label = {"mode", "idle"}},
    {0},
};

static const struct built_in_column gpu_signals[] = {
    {"gpu_util_", "ratio", FROM_GPUS, METRIC_GPU_UTILIZATION, .weight = 1},
    {"gpu_sm_", "ratio", FROM_GPUS, METRIC_GPU_SM_ACTIVITY, .weight = 1},
    {"gpu_throttled_", "ratio", FROM_GPUS, METRIC_GPU_THROTTLED, .weight = 1},
    {0},
};

void view_define_signals(struct view *view, const struct snapshot *snapshot)
{
    const char *level = view->level;
    view_add_built_in(view, snapshot, job_signals);
    view->level = LEVEL_SYSTEM;
    view_add_built_in(view, snapshot, node_signals);
    view->level = level;
    view_add_built_in(view, snapshot, gpu_signals);
}
