/* One NVIDIA device as its thread reads it. Each group of metrics has a file of its own. */
#pragma once

#include "collect/gpu/nvidia_devices.h"

struct nvidia_reader {
    const struct nvml *nvml;
    struct nvidia_device *device;
    struct tick *tick;
    /* Each is made on first use. */
    struct nvidia_totals *totals;
    struct nvidia_gpm *gpm;
    struct nvidia_processes *processes;
};

#define NVIDIA_REASON_COUNT 7

/* What can hold a clock down. */
struct nvidia_reason {
    const char *name;
    unsigned long long bits;
    bool costs_speed;
};

extern const struct nvidia_reason nvidia_reasons[NVIDIA_REASON_COUNT];

/* Whether the status is success. If not, notes why the metric is missing. */
bool nvidia_check(const struct nvidia_reader *reader, enum metric_id metric, int status);
void nvidia_put(const struct nvidia_reader *reader, enum metric_id metric, int64_t steps);
/* Returns NVML's status. Narrow and wide values come out alike. */
int nvidia_read_field(const struct nvidia_reader *reader, unsigned id, unsigned scope,
                      int64_t *value);

/* Power, temperatures, clocks and what holds them down. */
void nvidia_read_sensors(const struct nvidia_reader *reader);
/* Energy, errors and NVLink traffic. */
void nvidia_read_totals(struct nvidia_reader *reader);
/* Activity of the multiprocessors and memory. True if it covers PCIe too. */
bool nvidia_read_gpm(struct nvidia_reader *reader);
void nvidia_read_pcie(struct nvidia_reader *reader);
/* Memory and load of each process. */
void nvidia_read_processes(struct nvidia_reader *reader);
