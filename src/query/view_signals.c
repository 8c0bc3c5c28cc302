/* The columns that findings and phases rest on. */
#include "query/view_build.h"

static const struct plain_column job_signals[] = {
    {"cpu_cores", "cores", METRIC_JOB_CPU, 1},
    {"cpu_throttled", "cores", METRIC_JOB_THROTTLED, 1},
    {"memory", "bytes", METRIC_JOB_MEMORY, 1},
    {"memory_peak", "bytes", METRIC_JOB_MEMORY_PEAK, 1},
    {"memory_cell_peak", "bytes", METRIC_JOB_MEMORY_CELL_PEAK, 1},
    {"oom_kills", "per second", METRIC_JOB_OOM_KILLS, 1},
    {"io_read", "bytes/s", METRIC_JOB_READ_BYTES, 1},
    {"io_write", "bytes/s", METRIC_JOB_WRITE_BYTES, 1},
    {"io_waiting", "count", METRIC_JOB_BLOCKED, 1},
    {0},
};

static const struct plain_column node_signals[] = {
    {"node_read", "bytes/s", METRIC_DISK_READ_BYTES, 1},
    {"node_write", "bytes/s", METRIC_DISK_WRITE_BYTES, 1},
    {"node_cores", "cores", METRIC_NODE_CPU_MODE, 1},
    {0},
};

static const struct plain_column node_waiting[] = {
    {"node_iowait", "cores", METRIC_NODE_CPU, 1},
    {0},
};

static const struct plain_column node_idling[] = {
    {"node_idle", "cores", METRIC_NODE_CPU_MODE, 1},
    {0},
};

static const struct plain_column gpu_signals[] = {
    {"gpu_util_", "ratio", METRIC_GPU_UTILIZATION, 1},
    {"gpu_sm_", "ratio", METRIC_GPU_SM_ACTIVITY, 1},
    {"gpu_throttled_", "ratio", METRIC_GPU_THROTTLED, 1},
    {0},
};

void view_define_signals(struct view *view, const struct snapshot *snapshot)
{
    view_add_plain(view, snapshot, job_signals, LABELS("level", view->level));
    view_add_plain(view, snapshot, node_signals, NULL);
    view_add_plain(view, snapshot, node_waiting, LABELS("mode", "iowait"));
    view_add_plain(view, snapshot, node_idling, LABELS("mode", "idle"));
    view_add_gpu_groups(view, snapshot, gpu_signals);
}
