/* Reads NVML on a thread of its own, just ahead of each tick, since the driver can hang. */
#pragma once

#include "base/worker.h"
#include "collect/nvidia_devices.h"

struct nvidia_reading {
    int64_t time_ns;                                  /* 0 before the first */
    const char *utilization_failure, *memory_failure; /* NULL when read */
    struct nvml_utilization utilization;
    struct nvml_memory memory;
};

enum nvidia_phase {
    NVIDIA_STARTING,
    NVIDIA_RUNNING,
    NVIDIA_FAILED,
};

struct nvidia_poller {
    struct worker worker;
    /* Read these under the worker's lock. Once running, `devices` no longer changes. */
    enum nvidia_phase phase;
    struct error failure;
    nvidia_device_list devices;
    struct nvidia_reading *readings;

    char *visible;
    int64_t wanted_ns; /* when readings are next needed */
    uint64_t rounds;
    bool stopping;
};

/* Takes over `visible`: the job's CUDA_VISIBLE_DEVICES, or NULL. */
struct nvidia_poller *nvidia_poller_start(char *visible);
/* Asks for readings that are fresh at this time. */
void nvidia_poller_schedule(struct nvidia_poller *poller, int64_t wanted_ns);
/* Asks for readings now, and waits for them until the deadline at most. */
void nvidia_poller_refresh(struct nvidia_poller *poller, int64_t deadline_ns);
/* Never waits. The poller is gone after this. */
void nvidia_poller_stop(struct nvidia_poller *poller);
