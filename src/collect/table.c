#include "collect/collector.h"

const struct collector *const collector_table[] = {
    &node_cpu_collector, /* first: the job's collector uses what it learns */
    &job_collector,
    &node_memory_collector,
    &node_tasks_collector,
    &node_disk_collector,
    &node_network_collector,
    &nvidia_collector,
    NULL,
};
