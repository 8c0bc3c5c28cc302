/* The metrics of GPUs, the same for every vendor. See catalogue.h. */
#pragma once

// clang-format off
#define GPU_METRICS(X) \
    X(GPU_UP, "gpu_up", GAUGE, "", 1, "1 if the GPU answers, 0 if it is lost") \
    X(GPU_INFO, "gpu_info", GAUGE, "", 1, "Always 1; the labels describe the GPU") \
    X(GPU_UTILIZATION, "gpu_utilization_ratio", GAUGE, "ratio", 0.01, "Share of time with a kernel running") \
    X(GPU_MEMORY_BUSY, "gpu_memory_busy_ratio", GAUGE, "ratio", 0.01, "Share of time with device memory read or written") \
    X(GPU_MEMORY_USED, "gpu_memory_used_bytes", GAUGE, "bytes", 1024, "Device memory in use") \
    X(GPU_MEMORY_TOTAL, "gpu_memory_total_bytes", GAUGE, "bytes", 1024, "Device memory") \
    X(GPU_POWER, "gpu_power_watts", GAUGE, "watts", 0.01, "Power drawn by the board") \
    X(GPU_POWER_LIMIT, "gpu_power_limit_watts", GAUGE, "watts", 0.01, "Power that the board is held to") \
    X(GPU_ENERGY, "gpu_energy_joules_total", COUNTER, "joules", 1e-3, "Energy used by the board") \
    X(GPU_OBSERVED, "gpu_observed_seconds_total", COUNTER, "seconds", 1e-3, "Time that the board's energy was measured over") \
    X(GPU_TEMPERATURE, "gpu_temperature_celsius", GAUGE, "celsius", 1, "Temperature of the die") \
    X(GPU_MEMORY_TEMPERATURE, "gpu_memory_temperature_celsius", GAUGE, "celsius", 1, "Temperature of device memory") \
    X(GPU_CORE_CLOCK, "gpu_core_clock_hertz", GAUGE, "hertz", 1e6, "Clock of the multiprocessors") \
    X(GPU_CORE_CLOCK_MAX, "gpu_core_clock_max_hertz", GAUGE, "hertz", 1e6, "Highest clock of the multiprocessors") \
    X(GPU_MEMORY_CLOCK, "gpu_memory_clock_hertz", GAUGE, "hertz", 1e6, "Clock of device memory") \
    X(GPU_THROTTLED, "gpu_throttled", GAUGE, "", 1, "1 while power or heat holds the clock down") \
    X(GPU_THROTTLE_REASON, "gpu_throttle_reason", GAUGE, "", 1, "1 while this reason holds the clock down") \
    X(GPU_ECC_ERRORS, "gpu_ecc_errors_total", COUNTER, "", 1, "Errors in device memory") \
    X(GPU_PCIE_RECEIVE, "gpu_pcie_receive_bytes_per_second", GAUGE, "bytes/s", 1024, "PCIe traffic to the GPU") \
    X(GPU_PCIE_TRANSMIT, "gpu_pcie_transmit_bytes_per_second", GAUGE, "bytes/s", 1024, "PCIe traffic from the GPU") \
    X(GPU_NVLINK_RECEIVE, "gpu_nvlink_receive_bytes_total", COUNTER, "bytes", 1024, "Data received over all NVLinks") \
    X(GPU_NVLINK_TRANSMIT, "gpu_nvlink_transmit_bytes_total", COUNTER, "bytes", 1024, "Data sent over all NVLinks") \
    X(GPU_SM_ACTIVITY, "gpu_sm_activity_ratio", GAUGE, "ratio", 1e-3, "Share of the multiprocessors that were busy") \
    X(GPU_SM_OCCUPANCY, "gpu_sm_occupancy_ratio", GAUGE, "ratio", 1e-3, "Resident warps, as a share of the most that fit") \
    X(GPU_TENSOR_ACTIVITY, "gpu_tensor_activity_ratio", GAUGE, "ratio", 1e-3, "Share of time with tensor operations") \
    X(GPU_PIPE_ACTIVITY, "gpu_pipe_activity_ratio", GAUGE, "ratio", 1e-3, "Share of time with other arithmetic of this precision") \
    X(GPU_DRAM_BANDWIDTH, "gpu_dram_bandwidth_ratio", GAUGE, "ratio", 1e-3, "Traffic of device memory, as a share of its peak") \
    X(GPU_PROCESS_MEMORY, "gpu_process_memory_bytes", GAUGE, "bytes", 1024, "Device memory held by one process") \
    X(GPU_PROCESS_UTILIZATION, "gpu_process_utilization_ratio", GAUGE, "ratio", 0.01, "Share of time with a kernel of one process running") \
    X(JOB_GPU_MEMORY, "job_gpu_memory_bytes", GAUGE, "bytes", 1024, "Device memory held by the job's processes") \
    X(JOB_GPU_UTILIZATION, "job_gpu_utilization_ratio", GAUGE, "ratio", 0.01, "Share of time with a kernel of the job running")
// clang-format on
