# The kernel includes guests' time in `user` and `nice`, so it must not be added to the modes.
# Counters of level "system" are the node's; the other levels are parts of it.
shared:
  - &percent {unit: "%", scale: 100, ylim: [0, 100]}
  - &cpu node_cpu_mode_seconds_total:rate
  - &core node_cpu_seconds_total:rate
  - &guest node_cpu_guest_seconds_total:rate
  - &working {mode: {not: [idle, iowait]}}
  - &busy {name: *cpu, where: *working}
  - &of_node {where: {level: system}}

subsets:
  System / CPU:
    cpu_utilization:
      <<: *percent
      type: single_series
      title: CPU Utilization
      label: Busy
      metric: *busy
      over: *cpu
      description: >
        Share of all cores' time that was neither idle nor waiting for I/O. One saturated thread can
        starve a GPU while this stays low: see CPU Utilization of Each Core.
    cpu_modes:
      <<: *percent
      type: composite_series
      title: CPU Time by Mode
      stack: true
      over: *cpu
      series:
        - {label: User, metric: {name: *cpu, where: {mode: [user, nice]}}, minus: *guest}
        - {label: Kernel, metric: {name: *cpu, where: {mode: system}}}
        - {label: Interrupts, metric: {name: *cpu, where: {mode: [irq, softirq]}}}
        - {label: Guests, metric: *guest}
        - {label: Stolen, metric: {name: *cpu, where: {mode: steal}}}
        - {label: Waiting for I/O, metric: {name: *cpu, where: {mode: iowait}}}
      description: >
        Where the cores' time goes; the rest is idle. Much kernel time in a numerical job points to page
        faults, locks or small I/O.
    cpu_each_core:
      <<: *percent
      type: multi_series
      title: CPU Utilization of Each Core
      label: Core
      metric: {name: *core, where: *working}
      over: *core
      by: cpu
      description: >
        A few cores at 100% beside idle ones mean serial code, or threads that are pinned to the same
        cores.
    cpu_cores_busy:
      type: composite_series
      title: Cores in Use
      unit: cores
      series:
        - {label: In use, metric: *busy}
        - {label: Present, metric: *cpu}
      description: >
        Busy time as a number of cores, to compare with what jobs asked for. Hardware threads count as
        cores.
    cpu_iowait:
      type: single_series
      title: Cores Waiting for I/O
      unit: cores
      label: Waiting
      metric: {name: *cpu, where: {mode: iowait}}
      description: >
        Time in which a core was idle while its last task waited for storage. If other work keeps the
        cores busy, such waits do not show here, so on a busy node use I/O Pressure instead.
    cpu_steal:
      type: single_series
      title: CPU Time Stolen
      unit: "%"
      label: Stolen
      metric: {name: *cpu, where: {mode: steal}}
      over: *cpu
      scale: 100
      description: >
        In a virtual machine, the time that the hypervisor gave to others. Over a few percent, timings
        on this node cannot be trusted.
    cpu_interrupt_time:
      type: multi_series
      title: Interrupt Time of Each Core
      unit: "%"
      label: Core
      metric: {name: *core, where: {mode: [irq, softirq]}}
      over: *core
      by: cpu
      scale: 100
      description: >
        One core far above the rest handles a device's interrupts alone. It can cap the network, and it
        delays whichever rank runs there.
    cpu_clock:
      type: summary_series
      title: CPU Clock
      unit: MHz
      metric: node_cpu_scaling_frequency_hertz
      scale: 1.0e-6
      description: >
        The slowest core, the mean and the fastest. Idle cores are slow by design. If even the fastest
        is slow under load, check the governor, power limits and cooling.
    cpu_clock_ceiling:
      type: composite_series
      title: CPU Clock Limits
      unit: MHz
      across: mean
      scale: 1.0e-6
      series:
        - {label: Hardware's highest, metric: node_cpu_frequency_max_hertz}
        - {label: Allowed highest, metric: node_cpu_scaling_frequency_max_hertz}
        - {label: Allowed lowest, metric: node_cpu_scaling_frequency_min_hertz}
      description: >
        The range within which the governor may set the clock, as a mean over the cores. A gap between
        the two highest lines means that someone has capped the clock.
    context_switches:
      type: single_series
      title: Context Switches
      unit: 1/s
      label: Switches
      metric: node_context_switches_total:rate
      description: >
        How often the cores switch between threads. Tens of thousands a second for each core mean that
        there are more threads than cores, or that threads compete for locks.
    interrupts:
      type: single_series
      title: Interrupts
      unit: 1/s
      label: Interrupts
      metric: node_intr_total:rate
      description: >
        Hardware interrupts, timers included. They should follow network and disk traffic; a jump
        without any points to a faulty device.

  System / Caches and memory traffic:
    memory_bandwidth:
      <<: *of_node
      type: composite_series
      title: Memory Bandwidth
      unit: bytes/s
      series:
        - {label: At the controllers, metric: "memory_traffic_bytes_total:rate"}
        - {label: Estimated reads, metric: "memory_traffic_estimate_bytes_total:rate"}
      description: >
        Traffic between the CPUs and main memory. The controllers' count is the true one. The estimate,
        from cache misses, lacks write-backs and devices' traffic. A plateau means that more cores will
        not help.
    memory_bandwidth_directions:
      <<: *of_node
      type: multi_series
      title: Memory Reads and Writes
      unit: bytes/s
      metric: memory_traffic_bytes_total:rate
      by: direction
      stack: true
      description: >
        Reads and writes as the memory controllers count them. As many writes as reads are a sign of
        copying, or of temporary arrays.
    l2_hit_ratio:
      <<: [*percent, *of_node]
      type: single_series
      title: L2 Cache Hit Ratio
      label: Hits
      metric: cpu_l2_hits_total:rate
      over: ["cpu_l2_hits_total:rate", "cpu_l2_misses_total:rate"]
      description: >
        Share of requests to the cores' L2 caches that they could serve. It falls when the working set
        outgrows them, or access is scattered. Ratios of different makers are not comparable.
    l3_hit_ratio:
      <<: [*percent, *of_node]
      type: single_series
      title: L3 Cache Hit Ratio
      label: Hits
      metric: cpu_l3_hits_total:rate
      over: ["cpu_l3_hits_total:rate", "cpu_l3_misses_total:rate"]
      description: >
        Share of requests to the last-level cache that it could serve; the rest go to main memory. Jobs
        on one socket share it, so a neighbour can lower it.
    cache_misses_per_instruction:
      <<: *of_node
      type: composite_series
      title: Cache Misses per 1000 Instructions
      unit: misses
      over: cpu_instructions_total:rate
      scale: 1000
      series:
        - {label: L2, metric: "cpu_l2_misses_total:rate"}
        - {label: L3, metric: "cpu_l3_misses_total:rate"}
      description: >
        Cache misses for each thousand instructions. Unlike a hit ratio, this shows whether misses
        matter. With under 1 L3 miss they hardly do. With over 10, the code mostly waits for memory.
    instructions_per_cycle:
      <<: *of_node
      type: single_series
      title: Instructions per Cycle
      unit: per cycle
      label: Instructions
      metric: cpu_instructions_total:rate
      over: cpu_cycles_total:rate
      description: >
        Under 1 instruction a cycle, the cores mostly stall, usually on memory. Over 2 they are used
        well, although a loop that only spins scores high too.
    instruction_rate:
      <<: *of_node
      type: composite_series
      title: Instructions and Cycles
      unit: 1/s
      series:
        - {label: Instructions, metric: "cpu_instructions_total:rate"}
        - {label: Cycles, metric: "cpu_cycles_total:rate"}
      description: >
        Instructions and cycles of all cores. If more threads raise the cycles but not the instructions,
        the threads only get in each other's way.
    counter_coverage:
      <<: *percent
      type: multi_series
      title: Coverage of Hardware Counters
      metric: cpu_counter_coverage_ratio
      by: collector
      across: min
      description: >
        Share of time in which the hardware event that was counted least was counted. Under 100%, events
        took turns at the counters, and the cache and bandwidth figures are extrapolated.

  System / Load:
    load:
      type: composite_series
      title: Load Average
      unit: tasks
      series:
        - {label: 1 minute, metric: node_load1}
        - {label: 5 minutes, metric: node_load5}
        - {label: 15 minutes, metric: node_load15}
      description: >
        Threads that run, wait for a core or wait for I/O. A high load on idle cores usually means a
        hung file system.
    load_per_core:
      type: single_series
      title: Load per Core
      unit: tasks
      label: Over 1 minute
      metric: node_load1
      over: *cpu
      description: >
        The load average divided by the number of cores, so that nodes of any size compare. Above 1,
        threads queue.
    run_queue:
      type: composite_series
      title: Runnable and Blocked Threads
      unit: threads
      series:
        - {label: Runnable, metric: node_procs_running}
        - {label: Waiting for I/O, metric: node_procs_blocked}
      description: >
        The two parts of the load, without averaging: runnable threads, and threads that wait for I/O.
        If there are more runnable threads than cores, often each rank has started a thread for every
        core.
    pressure_cpu:
      <<: *percent
      type: single_series
      title: CPU Pressure
      label: Some task waited
      metric: node_pressure_cpu_waiting_seconds_total:rate
      across: mean
      description: >
        Share of time in which a task was ready but had no core. With idle cores, look for bad pinning
        or a cgroup's quota.
    pressure_memory:
      <<: *percent
      type: composite_series
      title: Memory Pressure
      across: mean
      series:
        - {label: Some task waited, metric: "node_pressure_memory_waiting_seconds_total:rate"}
        - {label: All tasks waited, metric: "node_pressure_memory_stalled_seconds_total:rate"}
      description: >
        Share of time lost to reclaiming memory and reading pages back. It should be 0, and rises before
        the kernel starts to kill.
    pressure_io:
      <<: *percent
      type: composite_series
      title: I/O Pressure
      across: mean
      series:
        - {label: Some task waited, metric: "node_pressure_io_waiting_seconds_total:rate"}
        - {label: All tasks waited, metric: "node_pressure_io_stalled_seconds_total:rate"}
      description: >
        Share of time in which some or all tasks waited for storage. While all of them waited, the node
        did no work, so faster storage would win that time back.

  System / Power and heat:
    cpu_power:
      type: composite_series
      title: CPU and Memory Power
      unit: W
      stack: true
      series:
        - {label: CPUs, metric: "node_rapl_package_joules_total:rate"}
        - {label: Memory, metric: "node_rapl_dram_joules_total:rate"}
      description: >
        From the processors' energy counters (RAPL), which most kernels let only root read. A flat top
        is the power limit.
    node_power:
      type: single_series
      title: Power of CPUs, Memory and GPUs
      unit: W
      label: Together
      metric:
        - node_rapl_package_joules_total:rate
        - node_rapl_dram_joules_total:rate
        - gpu_power_watts
      description: >
        The summed power of the CPUs, memory and GPUs, as far as it can be read. It is a lower bound of
        the node's power, since fans, disks, other cards and the power supplies' losses are missing.
    sensor_temperatures:
      type: multi_series
      title: Temperature of Each Chip
      unit: °C
      metric: node_hwmon_temp_celsius
      by: chip
      across: max
      description: >
        The hottest sensor of each CPU, drive, card or board. Compare nodes at the same load to find a
        failing fan.
    zone_temperatures:
      type: multi_series
      title: Thermal Zones
      unit: °C
      metric: node_thermal_zone_temp
      by: type
      across: max
      description: >
        The temperatures by which the firmware and the kernel steer cooling. On many Arm nodes they are
        the only ones.
    cpu_throttles:
      type: composite_series
      title: CPU Thermal Throttling
      unit: events/min
      scale: 60
      series:
        - {label: Cores, metric: "node_cpu_core_throttles_total:rate"}
        - {label: Sockets, metric: "node_cpu_package_throttles_total:rate"}
      description: >
        How often heat slowed a core or a whole socket. Anything but 0 on a server is a fault of its
        cooling.
