#include "collect/nvidia_poller.h"

#include <limits.h>

#include "base/clock.h"
#include "base/number.h"

/* The driver updates utilisation six times a second at best. */
#define SHORTEST_PERIOD_NS (100 * NS_PER_MS)
#define LEAD_MARGIN_NS (20 * NS_PER_MS)

static const char *read_utilization(const struct nvml *nvml, nvml_handle device,
                                    struct nvml_utilization *out)
{
    int status = nvml->utilization ? nvml->utilization(device, out) : NVML_NOT_SUPPORTED;
    if (status == NVML_OK && out->gpu_percent > 100)
        status = NVML_NOT_SUPPORTED; /* all ones means "not available" */
    return status == NVML_OK ? NULL : nvml_explain(nvml, status);
}

static const char *read_memory(const struct nvml *nvml, nvml_handle device, struct nvml_memory *out)
{
    struct nvml_memory_v2 v2 = {.version = NVML_MEMORY_V2};
    int status = nvml->memory_v2 ? nvml->memory_v2(device, &v2) : NVML_NOT_SUPPORTED;
    *out = (struct nvml_memory){.total = v2.total, .free = v2.free, .used = v2.used};
    if (status != NVML_OK && nvml->memory)
        status = nvml->memory(device, out);
    if (status == NVML_OK && (out->used == ULLONG_MAX || out->total == ULLONG_MAX))
        status = NVML_NOT_SUPPORTED;
    return status == NVML_OK ? NULL : nvml_explain(nvml, status);
}

static void read_devices(struct nvidia_poller *poller, const struct nvml *nvml)
{
    for (size_t i = 0; i < poller->devices.count; i++) {
        nvml_handle device = poller->devices.items[i].handle;
        struct nvidia_reading reading = {0};
        reading.utilization_failure = read_utilization(nvml, device, &reading.utilization);
        reading.memory_failure = read_memory(nvml, device, &reading.memory);
        reading.time_ns = clock_now_ns();
        worker_lock(&poller->worker);
        poller->readings[i] = reading;
        worker_unlock(&poller->worker);
    }
}

/* False when it is time to stop. A wanted time of 0 means at once. */
static bool wait_until_due(struct nvidia_poller *poller, int64_t started_ns, int64_t lead_ns)
{
    worker_lock(&poller->worker);
    while (!poller->stopping && poller->wanted_ns != 0) {
        int64_t due_ns = poller->wanted_ns == WORKER_FOREVER
                             ? WORKER_FOREVER
                             : max64(poller->wanted_ns - lead_ns, started_ns + SHORTEST_PERIOD_NS);
        if (clock_now_ns() >= due_ns)
            break;
        worker_wait(&poller->worker, due_ns);
    }
    poller->wanted_ns = WORKER_FOREVER;
    bool carry_on = !poller->stopping;
    worker_unlock(&poller->worker);
    return carry_on;
}

static void poll_until_stopped(void *state)
{
    struct nvidia_poller *poller = state;
    struct nvml nvml;
    struct error why;
    nvidia_device_list devices = {0};
    bool found =
        nvml_load(&nvml, &why) && nvidia_find_devices(&nvml, poller->visible, &devices, &why);

    worker_lock(&poller->worker);
    poller->devices = devices;
    poller->readings = alloc_zeroed(devices.count, sizeof *poller->readings);
    poller->phase = found ? NVIDIA_RUNNING : NVIDIA_FAILED;
    if (!found)
        poller->failure = why;
    worker_unlock_and_wake(&poller->worker);

    for (bool carry_on = found; carry_on;) {
        int64_t started_ns = clock_now_ns();
        read_devices(poller, &nvml);
        int64_t took_ns = clock_now_ns() - started_ns;
        worker_lock(&poller->worker);
        poller->rounds++;
        worker_unlock_and_wake(&poller->worker);
        carry_on = wait_until_due(poller, started_ns, 2 * took_ns + LEAD_MARGIN_NS);
    }
}

static void destroy(void *state)
{
    struct nvidia_poller *poller = state;
    free(poller->devices.items);
    free(poller->readings);
    free(poller->visible);
    free(poller);
}

struct nvidia_poller *nvidia_poller_start(char *visible)
{
    struct nvidia_poller *poller = alloc_zeroed(1, sizeof *poller);
    poller->visible = visible;
    poller->wanted_ns = WORKER_FOREVER;
    if (!worker_start(&poller->worker, poll_until_stopped, destroy, poller)) {
        poller->phase = NVIDIA_FAILED;
        error_system(&poller->failure, "cannot start a thread for NVML");
    }
    return poller;
}

void nvidia_poller_schedule(struct nvidia_poller *poller, int64_t wanted_ns)
{
    worker_lock(&poller->worker);
    poller->wanted_ns = wanted_ns;
    worker_unlock_and_wake(&poller->worker);
}

void nvidia_poller_refresh(struct nvidia_poller *poller, int64_t deadline_ns)
{
    worker_lock(&poller->worker);
    uint64_t rounds = poller->rounds;
    poller->wanted_ns = 0;
    worker_unlock_and_wake(&poller->worker);

    worker_lock(&poller->worker);
    while (poller->phase != NVIDIA_FAILED && poller->rounds == rounds &&
           worker_wait(&poller->worker, deadline_ns))
        continue;
    worker_unlock(&poller->worker);
}

void nvidia_poller_stop(struct nvidia_poller *poller)
{
    worker_lock(&poller->worker);
    poller->stopping = true;
    worker_unlock_and_wake(&poller->worker);
    worker_release(&poller->worker);
}
