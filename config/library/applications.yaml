# process_* and go_* come from the exporters and applications that the agent scrapes. The label
# `instance` tells those programs apart.
shared:
  - &percent {unit: "%", scale: 100, ylim: [0, 100]}
  - &each_target {type: multi_series, by: instance}

subsets:
  Process and application / Processes:
    profile:
      type: flame_graph
      title: Profile
      unit: s
      description: >
        Where programs spent their time in the range. A box is a function, as wide as the time in it and
        in what it called: start with the widest. It needs --profile.
    processes:
      type: composite_series
      title: Processes and Threads
      unit: tasks
      series:
        - {label: Processes, metric: node_processes_pids}
        - {label: Threads, metric: node_processes_threads}
      description: >
        All processes and threads on the node. If the counts do not fall back after a job, the job has
        left processes behind.
    forks:
      type: single_series
      title: Processes and Threads Started
      unit: 1/s
      label: Started
      metric: node_forks_total:rate
      description: >
        New processes and threads. Hundreds a second usually come from a script that runs a command for
        each item, or from a pool of workers that is created again each time.
    open_files:
      type: single_series
      title: Open Files
      unit: files
      label: Open
      metric: node_filefd_allocated
      description: >
        Files, sockets and pipes that are open on the node. A steady climb is a leak of descriptors.

  Process and application / Scraped processes:
    process_cpu:
      <<: *each_target
      title: Process CPU
      unit: cores
      metric: process_cpu_seconds_total:rate
      description: >
        CPU time of each scraped program. For an exporter, it is what watching the node costs.
    process_memory:
      <<: *each_target
      title: Process Resident Memory
      unit: bytes
      metric: process_resident_memory_bytes
      description: >
        Memory that each scraped program holds. It should level off after its start; a climb over days is
        a leak.
    process_virtual_memory:
      <<: *each_target
      title: Process Address Space
      unit: bytes
      metric: process_virtual_memory_bytes
      description: >
        All that a program has mapped, touched or not. It costs nothing, but it is what ulimit -v limits.
    process_descriptors:
      <<: *each_target
      title: Process Open Descriptors
      unit: descriptors
      metric: process_open_fds
      description: >
        Files and connections that each scraped program has open. It should follow the load, and fall back
        with it.
    process_descriptor_share:
      <<: [*each_target, *percent]
      title: Process Descriptors Against the Limit
      metric: process_open_fds
      over: process_max_fds
      description: >
        At 100% a program fails with "too many open files", and accepts no more connections.

  Process and application / Go runtime:
    go_goroutines:
      <<: *each_target
      title: Goroutines
      unit: goroutines
      metric: go_goroutines
      description: >
        Goroutines of each scraped Go program. A count that only grows means that some block for ever,
        as on a mount or a peer that hangs.
    go_threads:
      <<: *each_target
      title: Go Threads
      unit: threads
      metric: go_threads
      description: >
        The Go runtime starts a thread for each goroutine that is stuck in a system call, and keeps that
        thread. So a step up marks a time when goroutines were stuck.
    go_heap:
      type: composite_series
      title: Go Heap
      unit: bytes
      by: instance
      series:
        - {label: Allocated, metric: go_memstats_heap_alloc_bytes}
        - {label: Next collection at, metric: go_memstats_next_gc_bytes}
      description: >
        The heap that each scraped Go program uses. A sawtooth is normal. If its low points rise, the
        live data is growing.
    go_heap_objects:
      <<: *each_target
      title: Go Heap Objects
      unit: objects
      metric: go_memstats_heap_objects
      description: >
        The collector's work grows with the number of objects that it must follow, more than with their
        size.
    go_heap_retained:
      <<: *each_target
      title: Go Memory Kept in Reserve
      unit: bytes
      metric: go_memstats_heap_idle_bytes
      minus: go_memstats_heap_released_bytes
      description: >
        Free heap that is not yet given back to the kernel. It explains resident memory that stays high
        after a peak.
    go_runtime_memory:
      type: composite_series
      title: Go Memory Outside the Heap
      unit: bytes
      by: instance
      series:
        - {label: Stacks, metric: go_memstats_stack_sys_bytes}
        - label: Runtime
          metric: go_memstats_sys_bytes
          minus: [go_memstats_heap_sys_bytes, go_memstats_stack_sys_bytes]
      description: >
        Goroutines' stacks, and the runtime's own tables. A heap profile shows neither.
    go_allocation:
      <<: *each_target
      title: Go Allocation Rate
      unit: bytes/s
      metric: go_memstats_alloc_bytes_total:rate
      description: >
        How fast a program makes garbage, which sets how often the collector runs.
    go_object_churn:
      type: composite_series
      title: Go Objects Made and Freed
      unit: objects/s
      by: instance
      series:
        - {label: Made, metric: "go_memstats_mallocs_total:rate"}
        - {label: Freed, metric: "go_memstats_frees_total:rate"}
      description: >
        Objects that a Go program allocates and frees. Over minutes the two rates should match. A gap
        that lasts is a leak.
    go_collections:
      <<: *each_target
      title: Go Garbage Collections
      unit: 1/min
      metric: go_gc_duration_seconds_count:rate
      scale: 60
      description: >
        How often each Go program collects garbage. An idle program does so every two minutes. Many
        collections a second cost CPU time, and a higher GOGC saves that time at the cost of memory.
    go_pauses:
      type: composite_series
      title: Go Collection Pauses
      unit: ms
      by: instance
      scale: 1000
      series:
        - label: Mean
          metric: go_gc_duration_seconds_sum:rate
          over: go_gc_duration_seconds_count:rate
        - {label: Longest of late, metric: go_gc_duration_seconds, where: {quantile: "1"}, across: max}
      description: >
        How long a garbage collection stops the whole program. If it is over a few ms, the program is
        usually short of CPU.

  Process and application / Scraping:
    scrape_up:
      <<: [*each_target, *percent]
      title: Targets Answering
      metric: up
      across: mean
      description: >
        Share of scrapes that succeeded. Where it is 0, the target's panels have a gap.
    scrape_duration:
      <<: *each_target
      title: Scrape Duration
      unit: s
      metric: scrape_duration_seconds
      across: mean
      description: >
        How long each target takes to answer. A jump often is the first sign of a hung mount or driver
        behind an exporter.
    scrape_samples:
      <<: *each_target
      title: Samples per Scrape
      unit: samples
      metric: scrape_samples_scraped
      across: mean
      description: >
        How many series each target offers. A steady climb is a label with ever new values, which will
        fill the store.
    collectors_up:
      <<: *percent
      type: multi_series
      title: Collectors Giving Data
      metric: jobvitals_collector_up
      by: collector
      across: mean
      description: >
        Share of time in which each of jobvitals' own collectors gave any value. For one at 0, jobvitals
        doctor says why.
