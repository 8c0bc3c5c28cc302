/* The parts of NVIDIA's management library that we call, loaded at run time.
 * tests/e2e/test_nvml_header.py checks every type and number here against NVIDIA's own header. */
#pragma once

#include "base/error.h"

enum {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_TOO_SMALL = 7,
    NVML_NO_DRIVER = 9,
    NVML_NO_FUNCTION = 13,
    NVML_LOST = 15,
    NVML_NEEDS_RESET = 16,
    NVML_BLOCKED = 17,
    NVML_MISMATCH = 18,
};

enum {
    NVML_SM_CLOCK = 1,
    NVML_MEMORY_CLOCK = 2,
    NVML_DIE_SENSOR = 0,
    NVML_ECC_CORRECTED = 0,
    NVML_ECC_UNCORRECTED = 1,
    NVML_ECC_SINCE_DRIVER_LOAD = 0,
    NVML_PCIE_TRANSMIT = 0,
    NVML_PCIE_RECEIVE = 1,
    NVML_MIG_ON = 1,
};

enum {
    NVML_HELD_IDLE = 0x1,
    NVML_HELD_BY_SETTING = 0x2,
    NVML_HELD_BY_POWER_CAP = 0x4,
    NVML_HELD_BY_HARDWARE = 0x8,
    NVML_HELD_BY_SYNC = 0x10,
    NVML_HELD_BY_HEAT = 0x20,
    NVML_HELD_BY_GREAT_HEAT = 0x40,
    NVML_HELD_BY_POWER_BRAKE = 0x80,
};

enum {
    NVML_FIELD_MEMORY_CELSIUS = 82,
    NVML_FIELD_NVLINK_TRANSMIT_KIB = 138,
    NVML_FIELD_NVLINK_RECEIVE_KIB = 139,
    NVML_FIELD_PCIE_TRANSMIT_BYTES = 197,
    NVML_FIELD_PCIE_RECEIVE_BYTES = 198,
};

enum {
    NVML_TYPE_UNSIGNED = 1,
    NVML_TYPE_LONG = 2,
    NVML_TYPE_LONG_LONG = 3,
    NVML_TYPE_INT = 5,
};

/* Percentages, but for the last two, which are MiB/s. */
enum {
    NVML_GPM_SM = 2,
    NVML_GPM_OCCUPANCY = 3,
    NVML_GPM_TENSOR = 5,
    NVML_GPM_DRAM = 10,
    NVML_GPM_FP64 = 11,
    NVML_GPM_FP32 = 12,
    NVML_GPM_FP16 = 13,
    NVML_GPM_PCIE_TRANSMIT = 20,
    NVML_GPM_PCIE_RECEIVE = 21,
};

#define NVML_VERSION_OF(type, version) ((unsigned)sizeof(type) | (version) << 24)
#define NVML_GPM_VERSION 1
/* The driver's array grows from release to release. */
#define NVML_GPM_ROOM 1024

typedef struct nvml_device *nvml_handle;
typedef struct nvml_gpm_sample *nvml_gpm_handle;

struct nvml_pci {
    char short_id[16];
    unsigned domain, bus, device, ids[2];
    char id[32];
};

struct nvml_utilization {
    unsigned gpu_percent, memory_percent;
};

struct nvml_memory {
    unsigned long long total, free, used; /* `used` includes what the driver reserves */
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_temperature {
    unsigned version;
    int sensor, celsius;
};

struct nvml_field {
    unsigned id, scope;
    long long time_us, latency_us;
    int type, status;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
};

struct nvml_process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned instance_ids[2];
};

struct nvml_process_use {
    unsigned pid;
    unsigned long long time_us;
    unsigned sm_percent, other_percents[3];
};

struct nvml_gpm_support {
    unsigned version, is_supported;
};

struct nvml_gpm_metric {
    unsigned id;
    int status;
    double value;
    char *names[3];
};

struct nvml_gpm_request {
    unsigned version, count;
    nvml_gpm_handle earlier, later;
    struct nvml_gpm_metric metrics[NVML_GPM_ROOM];
};

/* X(our name, the library's, an older one that takes the same, parameters...) */
// clang-format off
#define NVML_FUNCTIONS(X) \
    X(init, nvmlInit_v2, , void) \
    X(driver_version, nvmlSystemGetDriverVersion, , char *, unsigned) \
    X(count, nvmlDeviceGetCount_v2, , unsigned *) \
    X(handle_by_index, nvmlDeviceGetHandleByIndex_v2, , unsigned, nvml_handle *) \
    X(uuid, nvmlDeviceGetUUID, , nvml_handle, char *, unsigned) \
    X(name, nvmlDeviceGetName, , nvml_handle, char *, unsigned) \
    X(pci, nvmlDeviceGetPciInfo_v3, , nvml_handle, struct nvml_pci *) \
    X(mig_mode, nvmlDeviceGetMigMode, , nvml_handle, unsigned *, unsigned *) \
    X(mig_slots, nvmlDeviceGetMaxMigDeviceCount, , nvml_handle, unsigned *) \
    X(mig_by_index, nvmlDeviceGetMigDeviceHandleByIndex, , nvml_handle, unsigned, nvml_handle *) \
    X(gpu_instance_id, nvmlDeviceGetGpuInstanceId, , nvml_handle, unsigned *) \
    X(compute_instance_id, nvmlDeviceGetComputeInstanceId, , nvml_handle, unsigned *) \
    X(utilization, nvmlDeviceGetUtilizationRates, , nvml_handle, struct nvml_utilization *) \
    X(memory, nvmlDeviceGetMemoryInfo, , nvml_handle, struct nvml_memory *) \
    X(memory_v2, nvmlDeviceGetMemoryInfo_v2, , nvml_handle, struct nvml_memory_v2 *) \
    X(power_mw, nvmlDeviceGetPowerUsage, , nvml_handle, unsigned *) \
    X(power_limit_mw, nvmlDeviceGetEnforcedPowerLimit, , nvml_handle, unsigned *) \
    X(energy_mj, nvmlDeviceGetTotalEnergyConsumption, , nvml_handle, unsigned long long *) \
    X(temperature, nvmlDeviceGetTemperature, , nvml_handle, int, unsigned *) \
    X(temperature_v, nvmlDeviceGetTemperatureV, , nvml_handle, struct nvml_temperature *) \
    X(clock_mhz, nvmlDeviceGetClockInfo, , nvml_handle, int, unsigned *) \
    X(max_clock_mhz, nvmlDeviceGetMaxClockInfo, , nvml_handle, int, unsigned *) \
    X(clock_reasons, nvmlDeviceGetCurrentClocksEventReasons, nvmlDeviceGetCurrentClocksThrottleReasons, nvml_handle, unsigned long long *) \
    X(ecc_errors, nvmlDeviceGetTotalEccErrors, , nvml_handle, int, int, unsigned long long *) \
    X(pcie_kib_per_second, nvmlDeviceGetPcieThroughput, , nvml_handle, int, unsigned *) \
    X(fields, nvmlDeviceGetFieldValues, , nvml_handle, int, struct nvml_field *) \
    X(compute_processes, nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses_v2, nvml_handle, unsigned *, struct nvml_process *) \
    X(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses_v3, nvmlDeviceGetMPSComputeRunningProcesses_v2, nvml_handle, unsigned *, struct nvml_process *) \
    X(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses_v2, nvml_handle, unsigned *, struct nvml_process *) \
    X(process_use, nvmlDeviceGetProcessUtilization, , nvml_handle, struct nvml_process_use *, unsigned *, unsigned long long) \
    X(gpm_support, nvmlGpmQueryDeviceSupport, , nvml_handle, struct nvml_gpm_support *) \
    X(gpm_allocate, nvmlGpmSampleAlloc, , nvml_gpm_handle *) \
    X(gpm_sample, nvmlGpmSampleGet, , nvml_handle, nvml_gpm_handle) \
    X(gpm_sample_instance, nvmlGpmMigSampleGet, , nvml_handle, unsigned, nvml_gpm_handle) \
    X(gpm_metrics, nvmlGpmMetricsGet, , struct nvml_gpm_request *)
// clang-format on

/* Each is NULL if the driver lacks it. Any call can block. */
struct nvml {
#define X(ours, theirs, older, ...) int (*ours)(__VA_ARGS__);
    NVML_FUNCTIONS(X)
#undef X
    const char *(*error_string)(int status);
};

#define NVML_CALL(nvml, function, ...)                                                             \
    ((nvml)->function ? (nvml)->function(__VA_ARGS__) : NVML_NO_FUNCTION)

/* Loads the library for good, since unloading can hang. It does not yet touch the driver. */
bool nvml_load(struct nvml *nvml, struct error *why);
bool nvml_start(const struct nvml *nvml, struct error *why);
/* The library's words for a status, and a remedy where we know one. Returns false. */
bool nvml_explain(const struct nvml *nvml, int status, struct error *why);
