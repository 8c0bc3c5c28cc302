/* The metrics of the node, under node_exporter's names where it has them. See catalogue.h. */
#pragma once

// clang-format off
#define NODE_METRICS(X) \
    X(NODE_CPU, "node_cpu_seconds_total", COUNTER, "seconds", 0.01, "Time of one core in one mode") \
    X(NODE_CPU_MODE, "node_cpu_mode_seconds_total", COUNTER, "seconds", 0.01, "Time of all cores in one mode") \
    X(NODE_CPU_GUEST, "node_cpu_guest_seconds_total", COUNTER, "seconds", 0.01, "Time of one core in virtual machines") \
    X(NODE_CONTEXT_SWITCHES, "node_context_switches_total", COUNTER, "", 1, "Context switches") \
    X(NODE_INTERRUPTS, "node_intr_total", COUNTER, "", 1, "Interrupts") \
    X(NODE_FORKS, "node_forks_total", COUNTER, "", 1, "Processes and threads started") \
    X(NODE_BOOT_TIME, "node_boot_time_seconds", GAUGE, "seconds", 1, "When the node started, since 1970") \
    X(NODE_RUNNING, "node_procs_running", GAUGE, "", 1, "Threads that run or wait for a core") \
    X(NODE_BLOCKED, "node_procs_blocked", GAUGE, "", 1, "Threads that wait for I/O") \
    X(CPU_FREQUENCY, "node_cpu_scaling_frequency_hertz", GAUGE, "hertz", 1e3, "Clock of one core") \
    X(CPU_FREQUENCY_FLOOR, "node_cpu_scaling_frequency_min_hertz", GAUGE, "hertz", 1e3, "Lowest clock that the governor may set") \
    X(CPU_FREQUENCY_CEILING, "node_cpu_scaling_frequency_max_hertz", GAUGE, "hertz", 1e3, "Highest clock that the governor may set") \
    X(CPU_FREQUENCY_MAX, "node_cpu_frequency_max_hertz", GAUGE, "hertz", 1e3, "Highest clock of the hardware") \
    X(CPU_CORE_THROTTLES, "node_cpu_core_throttles_total", COUNTER, "", 1, "Times that heat slowed one core") \
    X(CPU_PACKAGE_THROTTLES, "node_cpu_package_throttles_total", COUNTER, "", 1, "Times that heat slowed one socket") \
    X(NODE_LOAD1, "node_load1", GAUGE, "", 0.01, "Load average over 1 minute") \
    X(NODE_LOAD5, "node_load5", GAUGE, "", 0.01, "Load average over 5 minutes") \
    X(NODE_LOAD15, "node_load15", GAUGE, "", 0.01, "Load average over 15 minutes") \
    X(NODE_OPEN_FILES, "node_filefd_allocated", GAUGE, "", 1, "Open files") \
    X(NODE_OPEN_FILES_MAX, "node_filefd_maximum", GAUGE, "", 1, "Most files that may be open") \
    X(NODE_PROCESSES, "node_processes_pids", GAUGE, "", 1, "Processes on the node") \
    X(NODE_THREADS, "node_processes_threads", GAUGE, "", 1, "Threads on the node") \
    X(PRESSURE_CPU_WAITING, "node_pressure_cpu_waiting_seconds_total", COUNTER, "seconds", 1e-6, "Time in which some task waited for a core") \
    X(PRESSURE_IO_WAITING, "node_pressure_io_waiting_seconds_total", COUNTER, "seconds", 1e-6, "Time in which some task waited for I/O") \
    X(PRESSURE_IO_STALLED, "node_pressure_io_stalled_seconds_total", COUNTER, "seconds", 1e-6, "Time in which all tasks waited for I/O") \
    X(PRESSURE_MEMORY_WAITING, "node_pressure_memory_waiting_seconds_total", COUNTER, "seconds", 1e-6, "Time in which some task waited for memory") \
    X(PRESSURE_MEMORY_STALLED, "node_pressure_memory_stalled_seconds_total", COUNTER, "seconds", 1e-6, "Time in which all tasks waited for memory") \
    X(PRESSURE_IRQ_STALLED, "node_pressure_irq_stalled_seconds_total", COUNTER, "seconds", 1e-6, "Time that tasks lost to interrupts") \
    X(NUMA_EVENTS, "node_memory_numa_*_total", COUNTER, "", 1, "A count of pages from one NUMA node's numastat") \
    X(NUMA_HUGE_PAGES, "node_memory_numa_HugePages_*", GAUGE, "", 1, "Huge pages of one NUMA node") \
    X(NUMA_MEMORY, "node_memory_numa_*", GAUGE, "bytes", 1024, "A size from one NUMA node's meminfo") \
    X(NODE_MEMORY_TOTAL, "node_memory_MemTotal_bytes", GAUGE, "bytes", 1024, "Usable memory") \
    X(NODE_MEMORY_AVAILABLE, "node_memory_MemAvailable_bytes", GAUGE, "bytes", 1024, "Memory that is free or can be freed") \
    X(NODE_MEMORY_BUFFERS, "node_memory_Buffers_bytes", GAUGE, "bytes", 1024, "Cache of block devices") \
    X(NODE_MEMORY_CACHED, "node_memory_Cached_bytes", GAUGE, "bytes", 1024, "Page cache and shared memory") \
    X(NODE_MEMORY_SHARED, "node_memory_Shmem_bytes", GAUGE, "bytes", 1024, "Shared memory and tmpfs") \
    X(NODE_MEMORY_SIZE, "node_memory_*_bytes", GAUGE, "bytes", 1024, "A size from /proc/meminfo") \
    X(NODE_MEMORY_COUNT, "node_memory_*", GAUGE, "", 1, "A count from /proc/meminfo") \
    X(VMSTAT, "node_vmstat_*", COUNTER, "", 1, "A count of events from /proc/vmstat") \
    X(DISK_READS, "node_disk_reads_completed_total", COUNTER, "", 1, "Read requests") \
    X(DISK_READS_MERGED, "node_disk_reads_merged_total", COUNTER, "", 1, "Read requests joined to another") \
    X(DISK_READ_BYTES, "node_disk_read_bytes_total", COUNTER, "bytes", 512, "Bytes read") \
    X(DISK_READ_TIME, "node_disk_read_time_seconds_total", COUNTER, "seconds", 1e-3, "Time of all read requests") \
    X(DISK_WRITES, "node_disk_writes_completed_total", COUNTER, "", 1, "Write requests") \
    X(DISK_WRITES_MERGED, "node_disk_writes_merged_total", COUNTER, "", 1, "Write requests joined to another") \
    X(DISK_WRITE_BYTES, "node_disk_written_bytes_total", COUNTER, "bytes", 512, "Bytes written") \
    X(DISK_WRITE_TIME, "node_disk_write_time_seconds_total", COUNTER, "seconds", 1e-3, "Time of all write requests") \
    X(DISK_IN_FLIGHT, "node_disk_io_now", GAUGE, "", 1, "Requests in flight") \
    X(DISK_BUSY_TIME, "node_disk_io_time_seconds_total", COUNTER, "seconds", 1e-3, "Time with a request in flight") \
    X(DISK_QUEUE_TIME, "node_disk_io_time_weighted_seconds_total", COUNTER, "seconds", 1e-3, "Time multiplied by the requests in flight") \
    X(DISK_DISCARDS, "node_disk_discards_completed_total", COUNTER, "", 1, "Discard requests") \
    X(DISK_DISCARDS_MERGED, "node_disk_discards_merged_total", COUNTER, "", 1, "Discard requests joined to another") \
    X(DISK_DISCARDED, "node_disk_discarded_sectors_total", COUNTER, "", 1, "Sectors discarded") \
    X(DISK_DISCARD_TIME, "node_disk_discard_time_seconds_total", COUNTER, "seconds", 1e-3, "Time of all discard requests") \
    X(DISK_FLUSHES, "node_disk_flush_requests_total", COUNTER, "", 1, "Flush requests") \
    X(DISK_FLUSH_TIME, "node_disk_flush_requests_time_seconds_total", COUNTER, "seconds", 1e-3, "Time of all flush requests") \
    X(FILESYSTEM_SIZE, "node_filesystem_size_bytes", GAUGE, "bytes", 1, "Size of the file system") \
    X(FILESYSTEM_FREE, "node_filesystem_free_bytes", GAUGE, "bytes", 1, "Free space") \
    X(FILESYSTEM_AVAILABLE, "node_filesystem_avail_bytes", GAUGE, "bytes", 1, "Space that ordinary users may fill") \
    X(FILESYSTEM_FILES, "node_filesystem_files", GAUGE, "", 1, "Inodes") \
    X(FILESYSTEM_FILES_FREE, "node_filesystem_files_free", GAUGE, "", 1, "Free inodes") \
    X(FILESYSTEM_READ_ONLY, "node_filesystem_readonly", GAUGE, "", 1, "1 if the file system is read-only, and not only this mount of it") \
    X(FILESYSTEM_ERROR, "node_filesystem_device_error", GAUGE, "", 1, "1 if it fails or does not answer") \
    X(NET_RECEIVE_BYTES, "node_network_receive_bytes_total", COUNTER, "bytes", 1, "Bytes received") \
    X(NET_RECEIVE_PACKETS, "node_network_receive_packets_total", COUNTER, "", 1, "Packets received") \
    X(NET_RECEIVE_ERRORS, "node_network_receive_errs_total", COUNTER, "", 1, "Bad packets received") \
    X(NET_RECEIVE_DROPS, "node_network_receive_drop_total", COUNTER, "", 1, "Packets dropped or missed on arrival") \
    X(NET_RECEIVE_FIFO, "node_network_receive_fifo_total", COUNTER, "", 1, "Overflows of the receive queue") \
    X(NET_RECEIVE_FRAME, "node_network_receive_frame_total", COUNTER, "", 1, "Malformed frames received") \
    X(NET_RECEIVE_COMPRESSED, "node_network_receive_compressed_total", COUNTER, "", 1, "Compressed packets received") \
    X(NET_RECEIVE_MULTICAST, "node_network_receive_multicast_total", COUNTER, "", 1, "Multicast packets received") \
    X(NET_TRANSMIT_BYTES, "node_network_transmit_bytes_total", COUNTER, "bytes", 1, "Bytes sent") \
    X(NET_TRANSMIT_PACKETS, "node_network_transmit_packets_total", COUNTER, "", 1, "Packets sent") \
    X(NET_TRANSMIT_ERRORS, "node_network_transmit_errs_total", COUNTER, "", 1, "Failures to send") \
    X(NET_TRANSMIT_DROPS, "node_network_transmit_drop_total", COUNTER, "", 1, "Packets dropped before sending") \
    X(NET_TRANSMIT_FIFO, "node_network_transmit_fifo_total", COUNTER, "", 1, "Underruns of the send queue") \
    X(NET_TRANSMIT_COLLISIONS, "node_network_transmit_colls_total", COUNTER, "", 1, "Collisions") \
    X(NET_TRANSMIT_CARRIER, "node_network_transmit_carrier_total", COUNTER, "", 1, "Failures to send for want of a carrier") \
    X(NET_TRANSMIT_COMPRESSED, "node_network_transmit_compressed_total", COUNTER, "", 1, "Compressed packets sent") \
    X(NET_UP, "node_network_up", GAUGE, "", 1, "1 if the interface's state is up") \
    X(NET_CARRIER, "node_network_carrier", GAUGE, "", 1, "1 if the link has a carrier") \
    X(NET_CARRIER_CHANGES, "node_network_carrier_changes_total", COUNTER, "", 1, "Times that the link came or went") \
    X(NET_MTU, "node_network_mtu_bytes", GAUGE, "bytes", 1, "Largest packet") \
    X(NET_SPEED, "node_network_speed_bytes", GAUGE, "bytes/s", 125000, "Speed of the link") \
    X(NETSTAT_EVENTS, "node_netstat_*", COUNTER, "", 1, "A count of one protocol's events") \
    X(NETSTAT_STATE, "node_netstat_*", GAUGE, "", 1, "A state of one protocol") \
    X(SOCKSTAT_BYTES, "node_sockstat_*_bytes", GAUGE, "bytes", 1, "Memory of one protocol's sockets") \
    X(SOCKSTAT, "node_sockstat_*", GAUGE, "", 1, "A count of one protocol's sockets or pages") \
    X(IB_INFO, "node_infiniband_info", GAUGE, "", 1, "Always 1; the labels describe the adapter") \
    X(IB_STATE, "node_infiniband_state_id", GAUGE, "", 1, "State of the port: 1 is down, 4 active") \
    X(IB_PHYSICAL_STATE, "node_infiniband_physical_state_id", GAUGE, "", 1, "State of the link: 5 is up") \
    X(IB_RATE, "node_infiniband_rate_bytes_per_second", GAUGE, "bytes/s", 12500000, "Speed of the link") \
    X(IB_RECEIVED_BYTES, "node_infiniband_port_data_received_bytes_total", COUNTER, "bytes", 4, "Bytes received, RDMA included") \
    X(IB_TRANSMITTED_BYTES, "node_infiniband_port_data_transmitted_bytes_total", COUNTER, "bytes", 4, "Bytes sent, RDMA included") \
    X(IB_LEGACY_RECEIVED_BYTES, "node_infiniband_legacy_data_received_bytes_total", COUNTER, "bytes", 4, "Bytes received, from a vendor driver's wide counter") \
    X(IB_LEGACY_TRANSMITTED_BYTES, "node_infiniband_legacy_data_transmitted_bytes_total", COUNTER, "bytes", 4, "Bytes sent, from a vendor driver's wide counter") \
    X(IB_RECEIVED_PACKETS, "node_infiniband_port_packets_received_total", COUNTER, "", 1, "Packets received") \
    X(IB_TRANSMITTED_PACKETS, "node_infiniband_port_packets_transmitted_total", COUNTER, "", 1, "Packets sent") \
    X(IB_MULTICAST_RECEIVED, "node_infiniband_multicast_packets_received_total", COUNTER, "", 1, "Multicast packets received") \
    X(IB_MULTICAST_TRANSMITTED, "node_infiniband_multicast_packets_transmitted_total", COUNTER, "", 1, "Multicast packets sent") \
    X(IB_TRANSMIT_WAIT, "node_infiniband_port_transmit_wait_total", COUNTER, "", 1, "Ticks in which congestion held data back") \
    X(IB_RECEIVE_ERRORS, "node_infiniband_port_errors_received_total", COUNTER, "", 1, "Bad packets received") \
    X(IB_RECEIVE_DISCARDS, "node_infiniband_port_discards_received_total", COUNTER, "", 1, "Packets dropped on arrival") \
    X(IB_TRANSMIT_DISCARDS, "node_infiniband_port_discards_transmitted_total", COUNTER, "", 1, "Packets dropped before sending") \
    X(IB_SYMBOL_ERRORS, "node_infiniband_symbol_error_total", COUNTER, "", 1, "Minor errors on the wire") \
    X(IB_LINK_DOWNED, "node_infiniband_link_downed_total", COUNTER, "", 1, "Times that the link went down") \
    X(IB_LINK_RECOVERIES, "node_infiniband_link_error_recovery_total", COUNTER, "", 1, "Times that the link recovered from errors") \
    X(NFS_CONNECTIONS, "node_nfs_connections_total", COUNTER, "", 1, "TCP connections of the NFS client") \
    X(NFS_PACKETS, "node_nfs_packets_total", COUNTER, "", 1, "Packets of the NFS client") \
    X(NFS_CALLS, "node_nfs_rpcs_total", COUNTER, "", 1, "Remote calls of the NFS client") \
    X(NFS_RETRANSMISSIONS, "node_nfs_rpc_retransmissions_total", COUNTER, "", 1, "Remote calls that were sent again") \
    X(NFS_REFRESHES, "node_nfs_rpc_authentication_refreshes_total", COUNTER, "", 1, "Refreshes of credentials") \
    X(NFS_REQUESTS, "node_nfs_requests_total", COUNTER, "", 1, "Remote calls of one method") \
    X(NFS_READ_BYTES, "node_mountstats_nfs_read_bytes_total", COUNTER, "bytes", 1, "Bytes that programs read, from the cache too") \
    X(NFS_WRITE_BYTES, "node_mountstats_nfs_write_bytes_total", COUNTER, "bytes", 1, "Bytes that programs wrote to the cache") \
    X(NFS_DIRECT_READ_BYTES, "node_mountstats_nfs_direct_read_bytes_total", COUNTER, "bytes", 1, "Bytes that programs read with O_DIRECT") \
    X(NFS_DIRECT_WRITE_BYTES, "node_mountstats_nfs_direct_write_bytes_total", COUNTER, "bytes", 1, "Bytes that programs wrote with O_DIRECT") \
    X(NFS_SERVER_READ_BYTES, "node_mountstats_nfs_total_read_bytes_total", COUNTER, "bytes", 1, "Bytes read from the server") \
    X(NFS_SERVER_WRITE_BYTES, "node_mountstats_nfs_total_write_bytes_total", COUNTER, "bytes", 1, "Bytes written to the server") \
    X(LUSTRE_READ_BYTES, "node_lustre_read_bytes_total", COUNTER, "bytes", 1, "Bytes read from one Lustre file system") \
    X(LUSTRE_WRITE_BYTES, "node_lustre_write_bytes_total", COUNTER, "bytes", 1, "Bytes written to one Lustre file system") \
    X(LUSTRE_OPERATIONS, "node_lustre_operations_total", COUNTER, "", 1, "Operations of one kind on one Lustre file system") \
    X(ZFS_ARC_EVENTS, "node_zfs_arc_*", COUNTER, "", 1, "A count of events in ZFS's cache") \
    X(ZFS_ARC_STATE, "node_zfs_arc_*", GAUGE, "", 1, "A size or state of ZFS's cache") \
    X(SENSOR_CHIP, "node_hwmon_chip_names", GAUGE, "", 1, "Always 1; the labels name a sensor chip") \
    X(SENSOR_LABEL, "node_hwmon_sensor_label", GAUGE, "", 1, "Always 1; the labels name a sensor") \
    X(SENSOR_TEMPERATURE, "node_hwmon_temp_celsius", GAUGE, "celsius", 1e-3, "Temperature at one sensor") \
    X(SENSOR_TEMPERATURE_MAX, "node_hwmon_temp_max_celsius", GAUGE, "celsius", 1e-3, "Highest temperature that is normal") \
    X(SENSOR_TEMPERATURE_CRITICAL, "node_hwmon_temp_crit_celsius", GAUGE, "celsius", 1e-3, "Temperature that is critical") \
    X(ZONE_TEMPERATURE, "node_thermal_zone_temp", GAUGE, "celsius", 1e-3, "Temperature of one thermal zone") \
    X(RAPL_PACKAGE, "node_rapl_package_joules_total", COUNTER, "joules", 1e-6, "Energy of one socket") \
    X(RAPL_CORE, "node_rapl_core_joules_total", COUNTER, "joules", 1e-6, "Energy of one socket's cores") \
    X(RAPL_UNCORE, "node_rapl_uncore_joules_total", COUNTER, "joules", 1e-6, "Energy of one socket's graphics") \
    X(RAPL_DRAM, "node_rapl_dram_joules_total", COUNTER, "joules", 1e-6, "Energy of one socket's memory") \
    X(RAPL_PLATFORM, "node_rapl_psys_joules_total", COUNTER, "joules", 1e-6, "Energy of the whole platform")
// clang-format on
