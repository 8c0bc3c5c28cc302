# The graphs of `jobstats`, in the format of plots.yaml. Each subset draws the log of the same name.
subsets:
  cpu:
    job_cpu:
      type: single_series
      column: job_cores
      title: CPU, this job
      label: Cores in use
    node_cpu:
      type: composite_series
      series:
        - {column: node_cores, label: All jobs, color: "#7f7f7f"}
        - {column: job_cores, label: This job, color: "#0072b2"}
      title: CPU, whole node
      label: CPU
    job_memory:
      type: composite_series
      series:
        - {column: job_cache_gib, label: Page cache, color: "#009e73", width: 1.2}
        - {column: job_memory_peak_gib, label: Peak so far, color: "#e69f00", width: 1.2}
        - {column: job_memory_gib, label: In use, color: "#0072b2"}
      title: Memory, this job
      label: Memory
    node_memory:
      type: composite_series
      series:
        - {column: node_memory_gib, label: All jobs, color: "#7f7f7f"}
        - {column: job_memory_gib, label: This job, color: "#0072b2"}
      title: Memory, whole node
      label: Memory

  gpu:
    load:
      type: composite_series
      series:
        - {column: memory_busy_percent, label: Memory busy, color: "#e69f00", width: 1.2}
        - {column: gpu_percent, label: Running a kernel, color: "#0072b2"}
      title: load
      label: Load
      ylim: [0, 100]
    memory:
      type: single_series
      column: memory_gib
      title: memory
      label: In use

  io:
    tmpdir_io:
      type: composite_series
      series:
        - {column: tmpdir_read_mib_s, label: Read, color: "#0072b2"}
        - {column: tmpdir_write_mib_s, label: Written, color: "#e69f00"}
      title: The disk that holds $TMPDIR, all jobs
      label: I/O
    job_io:
      type: composite_series
      series:
        - {column: job_read_mib_s, label: Read, color: "#0072b2"}
        - {column: job_write_mib_s, label: Written, color: "#e69f00"}
      title: This job, all file systems
      label: I/O
