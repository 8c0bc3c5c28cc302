# "Cached" in /proc/meminfo holds shared memory too, which cannot be dropped as page cache can.
shared:
  - &percent {unit: "%", scale: 100, ylim: [0, 100]}

subsets:
  System / Memory:
    memory_used:
      type: composite_series
      title: Memory in Use
      unit: bytes
      series:
        - {label: In use, metric: node_memory_MemTotal_bytes, minus: node_memory_MemAvailable_bytes}
        - {label: Installed, metric: node_memory_MemTotal_bytes, color: "#d55e00"}
      description: >
        Memory that cannot be freed on demand, which leaves out the page cache. If it reaches the
        installed memory, the kernel swaps or kills processes.
    memory_utilization:
      <<: *percent
      type: single_series
      title: Memory Utilization
      label: In use
      metric: node_memory_MemTotal_bytes
      minus: node_memory_MemAvailable_bytes
      over: node_memory_MemTotal_bytes
      description: >
        Memory in use as a share of what is installed, so that nodes of any size compare. Over 90%,
        little is left to cache files.
    memory_kinds:
      type: composite_series
      title: Memory by Kind
      unit: bytes
      stack: true
      series:
        - {label: Programs, metric: node_memory_AnonPages_bytes}
        - {label: Shared and tmpfs, metric: node_memory_Shmem_bytes}
        - label: Kernel
          metric:
            - node_memory_Slab_bytes
            - node_memory_PageTables_bytes
            - node_memory_KernelStack_bytes
        - label: Page cache
          metric: [node_memory_Cached_bytes, node_memory_Buffers_bytes]
          minus: node_memory_Shmem_bytes
        - {label: Free, metric: node_memory_MemFree_bytes}
      description: >
        What the node's memory is used for. Little free memory is normal while the page cache is large.
        Memory that is missing from the total is in huge page pools, ZFS's cache or drivers.
    memory_shared:
      type: single_series
      title: Shared Memory and tmpfs
      unit: bytes
      label: Shared
      metric: node_memory_Shmem_bytes
      description: >
        Data loaders and MPI pass data through /dev/shm. Shared memory that remains after a job has
        ended is files that the job left there, which take memory away from the next job.
    memory_dirty:
      type: composite_series
      title: Data Waiting to Be Written
      unit: bytes
      stack: true
      series:
        - {label: Dirty, metric: node_memory_Dirty_bytes}
        - {label: Being written, metric: node_memory_Writeback_bytes}
      description: >
        Data that programs have written, but that is not yet on storage. A plateau means that the kernel
        is slowing the writers down to the speed of the disk.
    memory_committed:
      type: composite_series
      title: Committed Memory
      unit: bytes
      series:
        - {label: Promised, metric: node_memory_Committed_AS_bytes}
        - {label: Limit, metric: node_memory_CommitLimit_bytes, color: "#d55e00"}
      description: >
        What programs would need if they touched all that they have allocated. The limit holds only
        with vm.overcommit_memory=2; allocations then fail at it.
    memory_kernel:
      type: composite_series
      title: Kernel Memory
      unit: bytes
      stack: true
      series:
        - {label: Fixed objects, metric: node_memory_SUnreclaim_bytes}
        - {label: Reclaimable objects, metric: node_memory_SReclaimable_bytes}
        - {label: Page tables, metric: node_memory_PageTables_bytes}
        - {label: Stacks, metric: node_memory_KernelStack_bytes}
      description: >
        The kernel's own memory. Reclaimable objects grow when many files are opened, which is harmless.
        If the unreclaimable ones only ever grow, a driver leaks.
    memory_locked:
      type: composite_series
      title: Locked Memory
      unit: bytes
      series:
        - {label: Cannot be evicted, metric: node_memory_Unevictable_bytes}
        - {label: Locked by programs, metric: node_memory_Mlocked_bytes}
      description: >
        Memory that the kernel may neither swap nor drop, so that any shortage falls on the remaining
        memory. Buffers that CUDA or RDMA have pinned may not show here.
    memory_transparent_huge_pages:
      <<: *percent
      type: single_series
      title: Programs' Memory in Huge Pages
      label: In huge pages
      metric: node_memory_AnonHugePages_bytes
      over: node_memory_AnonPages_bytes
      description: >
        Transparent huge pages spare large arrays many TLB misses. A share that falls over the weeks
        shows fragmentation, which can make the same job slower.
    memory_huge_page_pool:
      type: composite_series
      title: Huge Page Pool
      unit: pages
      series:
        - {label: In use, metric: node_memory_HugePages_Total, minus: node_memory_HugePages_Free}
        - {label: Set aside, metric: node_memory_HugePages_Total}
      description: >
        Pages that are set aside for hugetlbfs. Those not in use are lost to all other programs.
    memory_corrupted:
      type: single_series
      title: Memory Retired as Faulty
      unit: bytes
      label: Retired
      metric: node_memory_HardwareCorrupted_bytes
      description: >
        Pages that the kernel took out of use after hardware errors. Anything but 0 means that a module
        is failing.

  System / Paging:
    page_faults:
      type: single_series
      title: Minor Page Faults
      unit: faults/s
      label: Faults
      metric: node_vmstat_pgfault:rate
      minus: node_vmstat_pgmajfault:rate
      description: >
        First touches of fresh memory. A high rate that lasts means that a program frees and allocates
        large buffers again and again; reusing them saves kernel time.
    major_faults:
      type: single_series
      title: Major Page Faults
      unit: faults/s
      label: Faults
      metric: node_vmstat_pgmajfault:rate
      description: >
        Faults that had to wait for storage. They are normal at a program's start and for mapped data
        sets; otherwise memory is short.
    swap_used:
      type: composite_series
      title: Swap Space
      unit: bytes
      series:
        - {label: In use, metric: node_memory_SwapTotal_bytes, minus: node_memory_SwapFree_bytes}
        - {label: Size, metric: node_memory_SwapTotal_bytes, color: "#d55e00"}
      description: >
        Some swap in use is harmless as long as the amount stays flat. The panel Swapping shows whether
        it costs time.
    swapping:
      type: composite_series
      title: Swapping
      unit: pages/s
      series:
        - {label: In, metric: "node_vmstat_pswpin:rate"}
        - {label: Out, metric: "node_vmstat_pswpout:rate"}
      description: >
        Pages moved to and from swap. If both go on at once for a long time, the working set does not
        fit into memory, and jobs become very slow.
    huge_page_faults:
      type: composite_series
      title: Huge Page Allocation
      unit: 1/s
      series:
        - {label: Granted, metric: "node_vmstat_thp_fault_alloc:rate"}
        - {label: Fell back, metric: "node_vmstat_thp_fault_fallback:rate"}
        - {label: Stalled to compact, metric: "node_vmstat_compact_stall:rate"}
      description: >
        Requests for transparent huge pages. Fallbacks and stalls mean that free memory is fragmented;
        compacting it between jobs helps.
    oom_kills:
      type: single_series
      title: Processes Killed for Memory
      unit: kills/min
      label: Kills
      metric: node_vmstat_oom_kill:rate
      scale: 60
      description: >
        When the kernel killed a process because the node, or a cgroup, ran out. It explains jobs that
        end with signal 9.

  System / NUMA:
    numa_free:
      type: multi_series
      title: Free Memory of Each NUMA Node
      unit: bytes
      label: Node
      metric: node_memory_numa_MemFree
      by: node
      description: >
        Free memory on each NUMA node. When one runs out, its programs get slower memory from another,
        even though the machine has plenty free.
    numa_programs:
      type: multi_series
      title: Programs' Memory on Each NUMA Node
      unit: bytes
      label: Node
      metric: node_memory_numa_AnonPages
      by: node
      description: >
        Programs' memory on each NUMA node. If a threaded job has all its memory on one NUMA node, a
        single thread filled its arrays, and the job gets only that node's bandwidth.
    numa_remote:
      <<: *percent
      type: multi_series
      title: Pages Given to Other NUMA Nodes
      label: Node
      metric: node_memory_numa_other_node_total:rate
      over: ["node_memory_numa_other_node_total:rate", "node_memory_numa_local_node_total:rate"]
      by: node
      description: >
        Share of a NUMA node's new pages that went to a program running on another NUMA node. If it is
        over a few percent, bind each rank to its NUMA node.
    numa_migrations:
      type: single_series
      title: Pages Moved Between NUMA Nodes
      unit: pages/s
      label: Moved
      metric: node_vmstat_numa_pages_migrated:rate
      description: >
        Pages that the kernel's automatic NUMA balancing moves. If it never settles, threads are moving
        between NUMA nodes: pin them, or turn kernel.numa_balancing off.
