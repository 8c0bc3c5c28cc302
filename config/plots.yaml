# The built-in panels of `jobvitals plot`. docs/plots.md describes this format, and how to add to it.
default_subsets: [cpu, mem, io]

subsets:
  cpu:
    cpu_cores:
      type: single_series
      column: cpu_cores
      title: CPU cores in use
      label: In use
    cpu_summary:
      type: summary_series
      columns: [cpu_util_min, cpu_util_avg, cpu_util_max]
      title: CPU utilisation across cores
      label: CPU
      ylim: [0, 100]

  cpu_all:
    cpu:
      type: multi_series
      prefix: cpu_util_
      title: CPU utilisation of each core
      label: Core
      ylim: [0, 100]

  mem:
    memory:
      type: single_series
      column: memory
      title: Memory
      label: In use
    memory_detail:
      type: composite_series
      series:
        - {column: memory_cache, label: Page cache, color: "#009e73"}
        - {column: memory_peak, label: Peak so far, color: "#e69f00"}
        - {column: memory, label: In use, color: "#0072b2"}
      title: Memory in detail
      label: Memory

  io:
    io_read:
      type: single_series
      column: io_read
      title: Disk reads
      label: Read
    io_write:
      type: single_series
      column: io_write
      title: Disk writes
      label: Written
    io_read_count:
      type: single_series
      column: io_read_count
      title: Read operations
      label: Reads
    io_write_count:
      type: single_series
      column: io_write_count
      title: Write operations
      label: Writes

  tasks:
    task_counts:
      type: composite_series
      series:
        - {column: threads, label: Threads, color: "#e69f00"}
        - {column: processes, label: Processes, color: "#0072b2"}
      title: Processes and threads
      label: Tasks

  gpu:
    gpu_util_summary:
      type: summary_series
      columns: [gpu_util_min, gpu_util_avg, gpu_util_max]
      title: GPU utilisation across GPUs
      label: GPU
      ylim: [0, 100]
    gpu_band_summary:
      type: summary_series
      columns: [gpu_band_min, gpu_band_avg, gpu_band_max]
      title: GPU memory busy time across GPUs
      label: GPU
      ylim: [0, 100]
    gpu_mem_summary:
      type: summary_series
      columns: [gpu_mem_min, gpu_mem_avg, gpu_mem_max]
      title: GPU memory across GPUs
      label: GPU

  gpu_all:
    gpu_util:
      type: multi_series
      prefix: gpu_util_
      title: Utilisation of each GPU
      label: GPU
      ylim: [0, 100]
    gpu_band:
      type: multi_series
      prefix: gpu_band_
      title: Memory busy time of each GPU
      label: GPU
      ylim: [0, 100]
    gpu_mem:
      type: multi_series
      prefix: gpu_mem_
      title: Memory of each GPU
      label: GPU

  network:
    net_bytes_sent:
      type: single_series
      column: net_bytes_sent
      title: Network bytes sent
      label: Sent
    net_bytes_recv:
      type: single_series
      column: net_bytes_recv
      title: Network bytes received
      label: Received
    net_packets_sent:
      type: single_series
      column: net_packets_sent
      title: Network packets sent
      label: Sent
    net_packets_recv:
      type: single_series
      column: net_packets_recv
      title: Network packets received
      label: Received
    net_vs_disk_read:
      type: composite_series
      series:
        - {column: io_read, label: From disk, color: steelblue}
        - {column: net_bytes_recv, label: From the network, color: darkorange}
      title: Where data comes from
      label: Disk and network
