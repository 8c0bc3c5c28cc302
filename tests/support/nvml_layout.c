/* Compiles only if our types and numbers are those of NVIDIA's header. */
#include <nvml.h>
#include <stddef.h>

#include "collect/gpu/nvml.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SIZE(ours, theirs) SAME(sizeof(struct ours), sizeof(theirs))
#define FIELD(ours, our_field, theirs, their_field)                                                \
    SAME(offsetof(struct ours, our_field), offsetof(theirs, their_field));                         \
    SAME(sizeof((struct ours *)0)->our_field, sizeof((theirs *)0)->their_field)

SAME(NVML_OK, NVML_SUCCESS);
SAME(NVML_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(NVML_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME(NVML_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(NVML_TOO_SMALL, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(NVML_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NVML_NO_FUNCTION, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(NVML_LOST, NVML_ERROR_GPU_IS_LOST);
SAME(NVML_NEEDS_RESET, NVML_ERROR_RESET_REQUIRED);
SAME(NVML_BLOCKED, NVML_ERROR_OPERATING_SYSTEM);
SAME(NVML_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);

SAME(NVML_SM_CLOCK, NVML_CLOCK_SM);
SAME(NVML_MEMORY_CLOCK, NVML_CLOCK_MEM);
SAME(NVML_DIE_SENSOR, NVML_TEMPERATURE_GPU);
SAME(NVML_ECC_CORRECTED, NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME(NVML_ECC_UNCORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME(NVML_ECC_SINCE_DRIVER_LOAD, NVML_VOLATILE_ECC);
SAME(NVML_PCIE_TRANSMIT, NVML_PCIE_UTIL_TX_BYTES);
SAME(NVML_PCIE_RECEIVE, NVML_PCIE_UTIL_RX_BYTES);
SAME(NVML_MIG_ON, NVML_DEVICE_MIG_ENABLE);

SAME(NVML_HELD_IDLE, nvmlClocksEventReasonGpuIdle);
SAME(NVML_HELD_BY_SETTING, nvmlClocksEventReasonApplicationsClocksSetting);
SAME(NVML_HELD_BY_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
SAME(NVML_HELD_BY_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
SAME(NVML_HELD_BY_SYNC, nvmlClocksEventReasonSyncBoost);
SAME(NVML_HELD_BY_HEAT, nvmlClocksEventReasonSwThermalSlowdown);
SAME(NVML_HELD_BY_GREAT_HEAT, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(NVML_HELD_BY_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

SAME(NVML_FIELD_MEMORY_CELSIUS, NVML_FI_DEV_MEMORY_TEMP);
SAME(NVML_FIELD_NVLINK_TRANSMIT_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME(NVML_FIELD_NVLINK_RECEIVE_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME(NVML_FIELD_PCIE_TRANSMIT_BYTES, NVML_FI_DEV_PCIE_COUNT_TX_BYTES);
SAME(NVML_FIELD_PCIE_RECEIVE_BYTES, NVML_FI_DEV_PCIE_COUNT_RX_BYTES);
SAME(NVML_TYPE_UNSIGNED, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(NVML_TYPE_LONG, NVML_VALUE_TYPE_UNSIGNED_LONG);
SAME(NVML_TYPE_LONG_LONG, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME(NVML_TYPE_INT, NVML_VALUE_TYPE_SIGNED_INT);

SAME(NVML_GPM_SM, NVML_GPM_METRIC_SM_UTIL);
SAME(NVML_GPM_OCCUPANCY, NVML_GPM_METRIC_SM_OCCUPANCY);
SAME(NVML_GPM_TENSOR, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME(NVML_GPM_DRAM, NVML_GPM_METRIC_DRAM_BW_UTIL);
SAME(NVML_GPM_FP64, NVML_GPM_METRIC_FP64_UTIL);
SAME(NVML_GPM_FP32, NVML_GPM_METRIC_FP32_UTIL);
SAME(NVML_GPM_FP16, NVML_GPM_METRIC_FP16_UTIL);
SAME(NVML_GPM_PCIE_TRANSMIT, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
SAME(NVML_GPM_PCIE_RECEIVE, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
SAME(NVML_GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
SAME(NVML_GPM_VERSION, NVML_GPM_SUPPORT_VERSION);
SAME(NVML_VERSION_OF(struct nvml_memory_v2, 2U), nvmlMemory_v2);
SAME(NVML_VERSION_OF(struct nvml_temperature, 1U), nvmlTemperature_v1);

SIZE(nvml_pci, nvmlPciInfo_t);
FIELD(nvml_pci, domain, nvmlPciInfo_t, domain);
FIELD(nvml_pci, bus, nvmlPciInfo_t, bus);
FIELD(nvml_pci, device, nvmlPciInfo_t, device);

SIZE(nvml_utilization, nvmlUtilization_t);
FIELD(nvml_utilization, gpu_percent, nvmlUtilization_t, gpu);
FIELD(nvml_utilization, memory_percent, nvmlUtilization_t, memory);

SIZE(nvml_memory, nvmlMemory_t);
FIELD(nvml_memory, total, nvmlMemory_t, total);
FIELD(nvml_memory, free, nvmlMemory_t, free);
FIELD(nvml_memory, used, nvmlMemory_t, used);

SIZE(nvml_memory_v2, nvmlMemory_v2_t);
FIELD(nvml_memory_v2, version, nvmlMemory_v2_t, version);
FIELD(nvml_memory_v2, total, nvmlMemory_v2_t, total);
FIELD(nvml_memory_v2, free, nvmlMemory_v2_t, free);
FIELD(nvml_memory_v2, used, nvmlMemory_v2_t, used);

SIZE(nvml_temperature, nvmlTemperature_t);
FIELD(nvml_temperature, version, nvmlTemperature_t, version);
FIELD(nvml_temperature, sensor, nvmlTemperature_t, sensorType);
FIELD(nvml_temperature, celsius, nvmlTemperature_t, temperature);

SIZE(nvml_field, nvmlFieldValue_t);
FIELD(nvml_field, id, nvmlFieldValue_t, fieldId);
FIELD(nvml_field, scope, nvmlFieldValue_t, scopeId);
FIELD(nvml_field, type, nvmlFieldValue_t, valueType);
FIELD(nvml_field, status, nvmlFieldValue_t, nvmlReturn);
FIELD(nvml_field, value.narrow, nvmlFieldValue_t, value.uiVal);
FIELD(nvml_field, value.wide, nvmlFieldValue_t, value.ullVal);

SIZE(nvml_process, nvmlProcessInfo_t);
FIELD(nvml_process, pid, nvmlProcessInfo_t, pid);
FIELD(nvml_process, memory_bytes, nvmlProcessInfo_t, usedGpuMemory);

SIZE(nvml_process_use, nvmlProcessUtilizationSample_t);
FIELD(nvml_process_use, pid, nvmlProcessUtilizationSample_t, pid);
FIELD(nvml_process_use, time_us, nvmlProcessUtilizationSample_t, timeStamp);
FIELD(nvml_process_use, sm_percent, nvmlProcessUtilizationSample_t, smUtil);

SIZE(nvml_gpm_support, nvmlGpmSupport_t);
FIELD(nvml_gpm_support, version, nvmlGpmSupport_t, version);
FIELD(nvml_gpm_support, is_supported, nvmlGpmSupport_t, isSupportedDevice);

SIZE(nvml_gpm_metric, nvmlGpmMetric_t);
FIELD(nvml_gpm_metric, id, nvmlGpmMetric_t, metricId);
FIELD(nvml_gpm_metric, status, nvmlGpmMetric_t, nvmlReturn);
FIELD(nvml_gpm_metric, value, nvmlGpmMetric_t, value);

SIZE(nvml_process, nvmlProcessInfo_v2_t);
_Static_assert(sizeof(struct nvml_gpm_request) >= sizeof(nvmlGpmMetricsGet_t), "NVML_GPM_ROOM");
FIELD(nvml_gpm_request, version, nvmlGpmMetricsGet_t, version);
FIELD(nvml_gpm_request, count, nvmlGpmMetricsGet_t, numMetrics);
FIELD(nvml_gpm_request, earlier, nvmlGpmMetricsGet_t, sample1);
FIELD(nvml_gpm_request, later, nvmlGpmMetricsGet_t, sample2);
FIELD(nvml_gpm_request, metrics[0], nvmlGpmMetricsGet_t, metrics[0]);
