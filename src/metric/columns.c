#include "metric/columns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/buffer.h"

const struct plain_column job_cpu_columns[] = {{"cpu_cores", "cores", METRIC_JOB_CPU, 1}, {0}};
const struct plain_column job_core_columns[] = {{"cpu_util_", "%", METRIC_JOB_CORE, 100}, {0}};
const struct plain_column job_memory_columns[] = {{"memory", "GiB", METRIC_JOB_MEMORY, PER_GIB},
                                                  {0}};
const struct plain_column clock_columns[] = {{"cpu_clock", "MHz", METRIC_CPU_FREQUENCY, 1e-6}, {0}};
const struct plain_column temperature_columns[] = {
    {"temperature", "°C", METRIC_SENSOR_TEMPERATURE, 1}, {0}};

const struct plain_column job_io_columns[] = {
    {"io_read_count", "calls/s", METRIC_JOB_READ_CALLS, 1},
    {"io_write_count", "calls/s", METRIC_JOB_WRITE_CALLS, 1},
    {"io_read", "bytes/s", METRIC_JOB_READ_BYTES, 1},
    {"io_write", "bytes/s", METRIC_JOB_WRITE_BYTES, 1},
    {0},
};

const struct plain_column job_extra_columns[] = {
    {"memory_peak", "GiB", METRIC_JOB_MEMORY_PEAK, PER_GIB},
    {"memory_cell_peak", "GiB", METRIC_JOB_MEMORY_CELL_PEAK, PER_GIB},
    {"memory_cache", "GiB", METRIC_JOB_PAGE_CACHE, PER_GIB},
    {"processes", "count", METRIC_JOB_PROCESSES, 1},
    {"threads", "count", METRIC_JOB_THREADS, 1},
    {"io_waiting", "count", METRIC_JOB_BLOCKED, 1},
    {"cpu_throttled", "cores", METRIC_JOB_THROTTLED, 1},
    {0},
};

const struct plain_column node_io_columns[] = {
    {"io_read_count", "requests/s", METRIC_DISK_READS, 1},
    {"io_write_count", "requests/s", METRIC_DISK_WRITES, 1},
    {"io_read", "bytes/s", METRIC_DISK_READ_BYTES, 1},
    {"io_write", "bytes/s", METRIC_DISK_WRITE_BYTES, 1},
    {"net_bytes_sent", "bytes/s", METRIC_NET_TRANSMIT_BYTES, 1},
    {"net_bytes_recv", "bytes/s", METRIC_NET_RECEIVE_BYTES, 1},
    {"net_packets_sent", "packets/s", METRIC_NET_TRANSMIT_PACKETS, 1},
    {"net_packets_recv", "packets/s", METRIC_NET_RECEIVE_PACKETS, 1},
    {0},
};

const struct plain_column loopback_columns[] = {
    {"net_loopback", "bytes/s", METRIC_NET_RECEIVE_BYTES, 1},
    {0},
};

/* No prefix may start another, since a panel takes all the columns that its prefix starts. */
const struct plain_column gpu_columns[] = {
    {"gpu_util_", "%", METRIC_GPU_UTILIZATION, 100},
    {"gpu_band_", "%", METRIC_GPU_MEMORY_BUSY, 100},
    {"gpu_mem_", "GiB", METRIC_GPU_MEMORY_USED, PER_GIB},
    {0},
};

const struct plain_column gpu_detail_columns[] = {
    {"gpu_sm_", "%", METRIC_GPU_SM_ACTIVITY, 100},
    {"gpu_occupancy_", "%", METRIC_GPU_SM_OCCUPANCY, 100},
    {"gpu_tensor_", "%", METRIC_GPU_TENSOR_ACTIVITY, 100},
    {"gpu_dram_", "%", METRIC_GPU_DRAM_BANDWIDTH, 100},
    {"gpu_power_", "W", METRIC_GPU_POWER, 1},
    {"gpu_temp_", "°C", METRIC_GPU_TEMPERATURE, 1},
    {"gpu_clock_", "MHz", METRIC_GPU_CORE_CLOCK, 1e-6},
    {"gpu_throttled_", "%", METRIC_GPU_THROTTLED, 100},
    {"gpu_pcie_recv_", "bytes/s", METRIC_GPU_PCIE_RECEIVE, 1},
    {"gpu_pcie_sent_", "bytes/s", METRIC_GPU_PCIE_TRANSMIT, 1},
    {"gpu_nvlink_recv_", "bytes/s", METRIC_GPU_NVLINK_RECEIVE, 1},
    {"gpu_nvlink_sent_", "bytes/s", METRIC_GPU_NVLINK_TRANSMIT, 1},
    {"gpu_job_util_", "%", METRIC_JOB_GPU_UTILIZATION, 100},
    {"gpu_job_mem_", "GiB", METRIC_JOB_GPU_MEMORY, PER_GIB},
    {0},
};

const struct plain_column node_detail_columns[] = {
    {"power_cpu", "W", METRIC_RAPL_PACKAGE, 1},
    {"power_dram", "W", METRIC_RAPL_DRAM, 1},
    {"load", "tasks", METRIC_NODE_LOAD1, 1},
    {"context_switches", "per second", METRIC_NODE_CONTEXT_SWITCHES, 1},
    {"pressure_cpu", "%", METRIC_PRESSURE_CPU_WAITING, 100},
    {"pressure_memory", "%", METRIC_PRESSURE_MEMORY_WAITING, 100},
    {"pressure_io", "%", METRIC_PRESSURE_IO_WAITING, 100},
    {"ib_recv", "bytes/s", METRIC_IB_RECEIVED_BYTES, 1},
    {"ib_sent", "bytes/s", METRIC_IB_TRANSMITTED_BYTES, 1},
    {"nfs_read", "bytes/s", METRIC_NFS_SERVER_READ_BYTES, 1},
    {"nfs_write", "bytes/s", METRIC_NFS_SERVER_WRITE_BYTES, 1},
    {"lustre_read", "bytes/s", METRIC_LUSTRE_READ_BYTES, 1},
    {"lustre_write", "bytes/s", METRIC_LUSTRE_WRITE_BYTES, 1},
    {"lustre_operations", "per second", METRIC_LUSTRE_OPERATIONS, 1},
    {0},
};

const struct member_column member_columns[] = {
    {"major_faults", "per second", "node_vmstat_pgmajfault", METRIC_COUNTER, 1},
    {"swap_in", "pages/s", "node_vmstat_pswpin", METRIC_COUNTER, 1},
    {"swap_out", "pages/s", "node_vmstat_pswpout", METRIC_COUNTER, 1},
    {"numa_remote", "pages/s", "node_memory_numa_other_node_total", METRIC_COUNTER, 1},
    {"tcp_retransmits", "per second", "node_netstat_Tcp_RetransSegs", METRIC_COUNTER, 1},
    {"zfs_arc", "GiB", "node_zfs_arc_size", METRIC_GAUGE, PER_GIB},
    {0},
};

size_t column_prefix_length(const char *name)
{
    size_t length = strlen(name);
    if (length > 3 && text_list_has(text_of("avg min max"), ' ', name + length - 3))
        return length - 3;
    while (length > 1 && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

char *column_metric_name(const char *column, bool is_counter)
{
    struct buffer name = {0};
    buffer_printf(&name, METRIC_CUSTOM_PREFIX);
    for (const char *at = column; *at; at++)
        buffer_append_byte(&name, isalnum((unsigned char)*at) ? (unsigned char)*at : '_');
    buffer_resize(&name, name.length - (name.bytes[name.length - 1] == '_' && strlen(column) > 1));
    /* A name has one kind, and only a counter's ends in _total. */
    if (is_counter != (fnmatch("*_total", name.bytes, 0) == 0))
        buffer_printf(&name, is_counter ? "_total" : "_value");
    return name.bytes;
}

const char *column_common_unit(const char *so_far, const char *unit)
{
    return !so_far || strcmp(so_far, unit) == 0 ? unit : "mixed units";
}
