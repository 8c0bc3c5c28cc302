# A MIG instance has its board's `gpu` and a `uuid` of its own. So that their memory does not count
# twice, a line by `gpu` takes the most of them, which is the board's.
shared:
  - &percent {unit: "%", scale: 100, ylim: [0, 100]}
  - &each_gpu {type: multi_series, label: GPU, by: gpu, across: mean}
  - &each_share {<<: [*each_gpu, *percent]}

subsets:
  GPU / Utilisation:
    gpu_utilization_score:
      type: score
      title: GPU Utilization
      unit: "%"
      metric: gpu_utilization_ratio
      across: mean
      scale: 100
      description: >
        How much the GPUs were used: the share of time with a kernel running, as a mean over the
        GPUs and the range. Missing data is left out, as are GPUs in MIG mode, which do not report it.
        A low score means that they waited for work.
    gpu_sm_activity_score:
      type: score
      title: GPU SM Activity
      unit: "%"
      metric: gpu_sm_activity_ratio
      across: mean
      scale: 100
      description: >
        How well the work fills the GPUs: the share of their multiprocessors that was busy, as a mean
        over the GPUs and the range, in which a board's MIG instances together count as one GPU. Far
        below GPU Utilization, the kernels are too small.
    gpu_utilization:
      <<: *each_share
      title: GPU Utilization
      metric: gpu_utilization_ratio
      description: >
        Share of time with any kernel running, however small. Regular dips are waits for data,
        checkpoints or other ranks. A GPU in MIG mode does not report it.
    gpu_utilization_spread:
      <<: *percent
      type: summary_series
      title: GPU Utilization Across GPUs
      metric: gpu_utilization_ratio
      description: >
        The least busy GPU, the mean and the busiest. A wide gap means that the work is shared
        unevenly, or that some GPUs have none.
    gpu_busy_count:
      type: composite_series
      title: GPUs' Worth of Work
      unit: GPUs
      series:
        - {label: Busy, metric: gpu_utilization_ratio}
        - {label: Present, metric: gpu_info, where: {mig: {not: "1"}}}
      description: >
        The GPUs' utilisation added up, and the number of GPUs. The area between the two lines is GPU
        time that nobody used.
    gpu_process_utilization:
      type: multi_series
      title: GPU Utilization by Command
      unit: "% of a GPU"
      metric: gpu_process_utilization_ratio
      by: command
      scale: 100
      stack: true
      description: >
        Which programs keep the GPUs busy, added up over GPUs and over processes of one name. Only a
        job's own recording has this. For an agent's data, use Job's Own GPU Utilization.
    gpu_core_clock:
      <<: *each_gpu
      title: GPU Clock
      unit: MHz
      metric: gpu_core_clock_hertz
      scale: 1.0e-6
      description: >
        Clock of the multiprocessors. It falls when a GPU idles; if it falls under load, look at GPU
        Throttle Reasons.
    gpu_core_clock_share:
      <<: *percent
      type: multi_series
      title: GPU Clock Against Its Maximum
      label: GPU
      metric: gpu_core_clock_hertz
      over: gpu_core_clock_max_hertz
      by: gpu
      description: >
        The clock as a share of the highest that the GPU offers. Under load, the gap to 100% is speed
        that is lost to the power limit, to heat or to a fixed clock.
    gpu_up:
      <<: *each_share
      title: GPUs Answering
      metric: gpu_up
      across: min
      description: >
        Share of time in which each GPU answered its driver. A GPU at 0 has fallen off the bus or hangs,
        and needs a reset.

  GPU / Temperature:
    gpu_temperature:
      <<: *each_gpu
      title: GPU Temperature
      unit: °C
      metric: gpu_temperature_celsius
      description: >
        Temperature of the die. Most GPUs slow down in the high 80s. One that is much hotter than its
        neighbours at the same power is badly cooled.
    gpu_memory_temperature:
      <<: *each_gpu
      title: GPU Memory Temperature
      unit: °C
      metric: gpu_memory_temperature_celsius
      description: >
        Temperature of device memory. In work that is bound by memory it can reach its limit, and slow
        the GPU, while the die is still cool.
    gpu_temperature_spread:
      type: summary_series
      title: GPU Temperature Across GPUs
      unit: °C
      metric: gpu_temperature_celsius
      description: >
        The coolest GPU, the mean and the hottest. If all three climb at a steady load, the air or water
        that comes in is getting warmer.
    gpu_throttled:
      <<: *each_share
      title: GPU Time Throttled
      metric: gpu_throttled
      description: >
        Share of time in which power, heat or the hardware held the clock down. One throttled GPU slows
        every rank that waits for it.
    gpu_throttle_reasons:
      <<: *percent
      type: multi_series
      title: GPU Throttle Reasons
      metric: gpu_throttle_reason
      by: reason
      across: max
      description: >
        Share of time for which each reason held the clock down, on the GPU that was most affected. The
        power cap is normal at full load. Slowdowns from heat or from the hardware are faults.

  GPU / Power:
    gpu_power:
      <<: *each_gpu
      title: GPU Power
      unit: W
      metric: gpu_power_watts
      description: >
        Power drawn by each board. It is a fair sign of real work: high utilisation at low power means
        small kernels, or kernels that only wait.
    gpu_power_total:
      type: composite_series
      title: Power of All GPUs
      unit: W
      series:
        - {label: Drawn, metric: gpu_power_watts}
        - {label: Limit, metric: gpu_power_limit_watts, color: "#d55e00"}
      description: >
        The power of all GPU boards together, and the sum of their limits. Use it to plan a rack's
        power.
    gpu_power_share:
      type: multi_series
      title: GPU Power Against Its Limit
      unit: "%"
      label: GPU
      metric: gpu_power_watts
      over: gpu_power_limit_watts
      by: gpu
      scale: 100
      description: >
        Power as a share of the board's limit. Near 100%, the GPU lowers its clock to stay within the
        limit. Short peaks can exceed 100%.
    gpu_power_limit:
      <<: *each_gpu
      title: GPU Power Limit
      unit: W
      metric: gpu_power_limit_watts
      description: >
        The power that each board is held to. A step shows when someone changed it; a board that is
        lower than the others will be the slowest.
    gpu_energy:
      <<: *each_gpu
      title: GPU Energy Use
      unit: kWh/day
      metric: gpu_energy_joules_total:rate
      scale: 0.024
      stack: true
      description: >
        The energy that the GPUs would use in a day at the current rate, from their own energy counters.
        Unlike GPU Power, it misses no peak between samples.

  GPU / Memory:
    gpu_memory_used:
      <<: *each_gpu
      title: GPU Memory Used
      unit: bytes
      metric: gpu_memory_used_bytes
      across: max
      description: >
        Device memory that is allocated. Frameworks keep what they have freed, so it seldom falls; a
        steady climb is a leak.
    gpu_memory_share:
      <<: *percent
      type: multi_series
      title: GPU Memory Fullness
      label: GPU
      metric: gpu_memory_used_bytes
      over: gpu_memory_total_bytes
      by: gpu
      description: >
        Allocated memory as a share of the device's. Near 100% the next allocation may fail; far below
        it, a larger batch or a smaller GPU would do.
    gpu_memory_free:
      type: multi_series
      title: Free Memory of GPUs and MIG Instances
      unit: bytes
      label: GPU
      metric: gpu_memory_total_bytes
      minus: gpu_memory_used_bytes
      by: [gpu, uuid]
      description: >
        Device memory that can still be allocated, with a line for each board and each MIG instance. A
        process in an instance can use only that instance's memory.
    gpu_process_memory:
      type: multi_series
      title: GPU Memory by Command
      unit: bytes
      metric: gpu_process_memory_bytes
      by: command
      stack: true
      description: >
        Which programs hold device memory, over all GPUs. Only a job's own recording has this. For an
        agent's data, use Job's Own GPU Memory.
    gpu_memory_busy:
      <<: *each_share
      title: GPU Memory Busy Time
      metric: gpu_memory_busy_ratio
      description: >
        Share of time in which device memory was read or written. If it is close to GPU Utilization, the
        kernels are limited by memory rather than by arithmetic.
    gpu_memory_clock:
      <<: *each_gpu
      title: GPU Memory Clock
      unit: MHz
      metric: gpu_memory_clock_hertz
      scale: 1.0e-6
      description: >
        Clock of device memory, which sets its peak bandwidth. Under load it should be flat, and the
        same on all GPUs of a model.
    gpu_ecc_errors:
      type: multi_series
      title: GPU Memory Errors
      unit: errors/h
      label: GPU
      metric: gpu_ecc_errors_total:rate
      by: [gpu, kind]
      scale: 3600
      description: >
        ECC errors. A few corrected ones are harmless. An uncorrected one ends the job, and the GPU
        should be drained and checked.

  GPU / Profiling:
    gpu_sm_activity:
      <<: *each_share
      title: GPU SM Activity
      metric: gpu_sm_activity_ratio
      description: >
        Share of the multiprocessors that had work. Above 80% is good; under 50% the kernels leave most
        of the GPU empty. It needs Hopper or later, or dcgm-exporter.
    gpu_sm_activity_instances:
      <<: *each_share
      title: SM Activity of GPUs and MIG Instances
      metric: gpu_sm_activity_ratio
      by: [gpu, uuid]
      description: >
        SM activity with a line for each MIG instance, which shows the instances that lie idle. GPU SM
        Activity shows only one line for the whole board.
    gpu_sm_occupancy:
      <<: *each_share
      title: GPU SM Occupancy
      metric: gpu_sm_occupancy_ratio
      description: >
        Resident warps, as a share of the most that fit. Kernels that are bound by memory need it high
        to hide latency; matrix products run well with little.
    gpu_warps_when_active:
      <<: *percent
      type: multi_series
      title: Occupancy of Active SMs
      label: GPU
      metric: gpu_sm_occupancy_ratio
      over: gpu_sm_activity_ratio
      by: gpu
      description: >
        Occupancy of only those multiprocessors that had work. If it is low, the kernels' blocks are
        small, or need too many registers or too much shared memory.
    gpu_tensor_activity:
      <<: *each_share
      title: GPU Tensor Activity
      metric: gpu_tensor_activity_ratio
      description: >
        Share of time with the tensor cores at work. If it is near 0 in training, try mixed precision,
        and sizes that are multiples of 8.
    gpu_pipe_activity:
      <<: *percent
      type: multi_series
      title: GPU Arithmetic by Precision
      metric: gpu_pipe_activity_ratio
      by: pipe
      across: mean
      description: >
        How busy the FP64, FP32 and FP16 units are, without the tensor cores, as a mean over the GPUs.
        FP64 in machine learning is mostly an accident.
    gpu_dram_bandwidth:
      <<: *each_share
      title: GPU Memory Bandwidth
      metric: gpu_dram_bandwidth_ratio
      description: >
        Traffic of device memory as a share of its peak. About 80% is the most in practice; there, only
        moving less data makes kernels faster.
    gpu_bottleneck:
      <<: *percent
      type: composite_series
      title: What Limits the GPUs
      across: mean
      series:
        - {label: Kernel running, metric: gpu_utilization_ratio}
        - {label: SMs active, metric: gpu_sm_activity_ratio}
        - {label: Tensor cores, metric: gpu_tensor_activity_ratio}
        - {label: Memory bandwidth, metric: gpu_dram_bandwidth_ratio}
      description: >
        Utilisation, SM activity, tensor activity and memory bandwidth, each as a mean over the GPUs. If
        utilisation is low, the GPUs wait for work. If only SM activity is low, the kernels are too
        small. Otherwise the higher of the last two is the bottleneck.

  GPU / Links:
    gpu_pcie:
      type: composite_series
      title: GPU PCIe Traffic
      unit: bytes/s
      by: gpu
      across: max
      series:
        - {label: To GPU, metric: gpu_pcie_receive_bytes_per_second}
        - {label: From GPU, metric: gpu_pcie_transmit_bytes_per_second}
      description: >
        Copies between each GPU and the host or the network. A plateau near 25 GB/s (PCIe 4) or 50 GB/s
        (PCIe 5) means that the link is the limit.
    gpu_nvlink:
      type: composite_series
      title: GPU NVLink Traffic
      unit: bytes/s
      by: gpu
      series:
        - {label: To GPU, metric: "gpu_nvlink_receive_bytes_total:rate"}
        - {label: From GPU, metric: "gpu_nvlink_transmit_bytes_total:rate"}
      description: >
        Data exchanged with other GPUs. If a job on several GPUs shows none, its collectives take the
        slower way over PCIe.
