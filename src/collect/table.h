/* Every collector. */
#pragma once

#include "collect/collector.h"

extern const struct collector node_cpu_collector, node_memory_collector, job_collector,
    node_tasks_collector, node_disk_collector, node_network_collector, load_collector,
    pressure_collector, vmstat_collector, numa_collector, cpufreq_collector, filesystem_collector,
    link_collector, tcp_collector, infiniband_collector, nfs_collector, lustre_collector,
    zfs_collector, temperature_collector, rapl_collector, nvidia_collector, amd_collector,
    job_counters_collector, node_counters_collector, memory_controllers_collector;

typedef ARRAY(struct collector) collector_set;

/* The built-in ones in the order that they run, then users' own. The caller frees `items`. */
collector_set collector_table(const struct collector_settings *settings);
