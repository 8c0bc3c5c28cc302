#include "collect/collector.h"

const struct collector *const collector_table[] = {
    &node_cpu_collector,   &node_memory_collector, &job_collector, /* after those two, since it uses
                                                                      what they learn */
    &node_tasks_collector, &node_disk_collector,   &node_network_collector, &nvidia_collector, NULL,
};
