/* Every metric that jobvitals records, defined once. */
#pragma once

enum metric_kind {
    METRIC_GAUGE = 0,
    METRIC_COUNTER = 1,
};

/* X(id, name, kind, unit, size of one stored step in that unit, help) */
// clang-format off
#define METRIC_CATALOGUE(X) \
    X(JOB_CPU, "job_cpu_seconds_total", COUNTER, "seconds", 1e-6, "CPU time") \
    X(JOB_CPU_SYSTEM, "job_cpu_system_seconds_total", COUNTER, "seconds", 1e-3, "CPU time in the kernel") \
    X(JOB_CORE, "job_core_seconds_total", COUNTER, "seconds", 1e-4, "CPU time apportioned to one core") \
    X(JOB_PROCESSES, "job_processes", GAUGE, "", 1, "Live processes") \
    X(JOB_THREADS, "job_threads", GAUGE, "", 1, "Live threads") \
    X(JOB_MEMORY, "job_memory_bytes", GAUGE, "bytes", 1024, "Anonymous and shared memory, each page once") \
    X(JOB_MEMORY_PEAK, "job_memory_peak_bytes", GAUGE, "bytes", 1024, "Most memory so far, between samples too") \
    X(JOB_PAGE_CACHE, "job_page_cache_bytes", GAUGE, "bytes", 1024, "Page cache charged to the job's cgroup") \
    X(JOB_READ_BYTES, "job_io_read_bytes_total", COUNTER, "bytes", 512, "Bytes fetched from storage") \
    X(JOB_WRITE_BYTES, "job_io_write_bytes_total", COUNTER, "bytes", 512, "Bytes written for storage") \
    X(JOB_READ_CALLS, "job_io_read_calls_total", COUNTER, "", 1, "Read system calls") \
    X(JOB_WRITE_CALLS, "job_io_write_calls_total", COUNTER, "", 1, "Write system calls") \
    X(COMMAND_CPU, "job_command_cpu_seconds_total", COUNTER, "seconds", 1e-3, "CPU time of the processes with one name") \
    X(COMMAND_MEMORY_PEAK, "job_command_memory_peak_bytes", GAUGE, "bytes", 1024, "Most memory so far of the processes with one name") \
    X(NODE_CPU, "node_cpu_seconds_total", COUNTER, "seconds", 0.01, "Time of one core in one mode") \
    X(NODE_PROCESSES, "node_processes_pids", GAUGE, "", 1, "Processes on the node") \
    X(NODE_THREADS, "node_processes_threads", GAUGE, "", 1, "Threads on the node") \
    X(NODE_MEMORY_TOTAL, "node_memory_MemTotal_bytes", GAUGE, "bytes", 1024, "Usable memory") \
    X(NODE_MEMORY_AVAILABLE, "node_memory_MemAvailable_bytes", GAUGE, "bytes", 1024, "Memory that is free or can be freed") \
    X(NODE_MEMORY_BUFFERS, "node_memory_Buffers_bytes", GAUGE, "bytes", 1024, "Cache of block devices") \
    X(NODE_MEMORY_CACHED, "node_memory_Cached_bytes", GAUGE, "bytes", 1024, "Page cache and shared memory") \
    X(NODE_MEMORY_SHARED, "node_memory_Shmem_bytes", GAUGE, "bytes", 1024, "Shared memory and tmpfs") \
    X(DISK_READS, "node_disk_reads_completed_total", COUNTER, "", 1, "Read requests") \
    X(DISK_READ_BYTES, "node_disk_read_bytes_total", COUNTER, "bytes", 512, "Bytes read") \
    X(DISK_WRITES, "node_disk_writes_completed_total", COUNTER, "", 1, "Write requests") \
    X(DISK_WRITE_BYTES, "node_disk_written_bytes_total", COUNTER, "bytes", 512, "Bytes written") \
    X(NET_RECEIVE_BYTES, "node_network_receive_bytes_total", COUNTER, "bytes", 1, "Bytes received") \
    X(NET_RECEIVE_PACKETS, "node_network_receive_packets_total", COUNTER, "", 1, "Packets received") \
    X(NET_TRANSMIT_BYTES, "node_network_transmit_bytes_total", COUNTER, "bytes", 1, "Bytes sent") \
    X(NET_TRANSMIT_PACKETS, "node_network_transmit_packets_total", COUNTER, "", 1, "Packets sent") \
    X(GPU_UTILIZATION, "gpu_utilization_ratio", GAUGE, "ratio", 0.01, "Share of time with a kernel running") \
    X(GPU_MEMORY_BUSY, "gpu_memory_busy_ratio", GAUGE, "ratio", 0.01, "Share of time with device memory read or written") \
    X(GPU_MEMORY_USED, "gpu_memory_used_bytes", GAUGE, "bytes", 1024, "Device memory in use") \
    X(GPU_MEMORY_TOTAL, "gpu_memory_total_bytes", GAUGE, "bytes", 1024, "Device memory")
// clang-format on

enum metric_id {
#define X(id, ...) METRIC_##id,
    METRIC_CATALOGUE(X)
#undef X
    METRIC_COUNT
};

struct metric {
    const char *name;
    enum metric_kind kind;
    const char *unit;
    double scale;
    const char *help;
};

extern const struct metric metric_catalogue[METRIC_COUNT];

/* METRIC_COUNT for a name that this release does not know. */
enum metric_id metric_find(const char *name);

/* How the reason starts when GPU metrics are unavailable simply because there is no GPU. */
#define METRIC_NO_NVIDIA_DRIVER "no NVIDIA driver"
