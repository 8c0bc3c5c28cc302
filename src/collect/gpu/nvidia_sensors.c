/* A board's power, temperatures and clocks. */
#include <limits.h>

#include "collect/gpu/nvidia_reader.h"

#define MILLIWATTS_PER_STEP 10

const struct nvidia_reason nvidia_reasons[NVIDIA_REASON_COUNT] = {
    {"idle", NVML_HELD_IDLE, false},
    {"clock_setting", NVML_HELD_BY_SETTING, false},
    {"sync_boost", NVML_HELD_BY_SYNC, false},
    {"power_cap", NVML_HELD_BY_POWER_CAP, true},
    {"hardware_slowdown", NVML_HELD_BY_HARDWARE, true},
    {"thermal", NVML_HELD_BY_HEAT | NVML_HELD_BY_GREAT_HEAT, true},
    {"power_brake", NVML_HELD_BY_POWER_BRAKE, true},
};

/* `value` is passed by address, since the call that gives `status` sets it. */
static void put_reading(const struct nvidia_reader *reader, enum metric_id metric, int status,
                        const unsigned *value, unsigned per_step)
{
    if (nvidia_check(reader, metric,
                     status == NVML_OK && *value == UINT_MAX ? NVML_NOT_SUPPORTED : status))
        nvidia_put(reader, metric, ((int64_t)*value + per_step / 2) / per_step);
}

static void read_temperatures(const struct nvidia_reader *reader)
{
    nvml_handle device = reader->device->handle;
    struct nvml_temperature die = {.version = NVML_VERSION_OF(die, 1U), .sensor = NVML_DIE_SENSOR};
    unsigned celsius = 0;
    int64_t memory_celsius;
    if (NVML_CALL(reader->nvml, temperature_v, device, &die) == NVML_OK && die.celsius >= 0)
        nvidia_put(reader, METRIC_GPU_TEMPERATURE, die.celsius);
    else
        put_reading(reader, METRIC_GPU_TEMPERATURE,
                    NVML_CALL(reader->nvml, temperature, device, NVML_DIE_SENSOR, &celsius),
                    &celsius, 1);
    /* Boards without the sensor say 0. */
    if (nvidia_read_field(reader, NVML_FIELD_MEMORY_CELSIUS, 0, &memory_celsius) == NVML_OK &&
        memory_celsius > 0)
        nvidia_put(reader, METRIC_GPU_MEMORY_TEMPERATURE, memory_celsius);
}

static void read_reasons(const struct nvidia_reader *reader)
{
    unsigned long long active = 0;
    int status = NVML_CALL(reader->nvml, clock_reasons, reader->device->handle, &active);
    if (!nvidia_check(reader, METRIC_GPU_THROTTLED,
                      active == ULLONG_MAX ? NVML_NOT_SUPPORTED : status))
        return;
    bool is_throttled = false;
    for (size_t i = 0; i < NVIDIA_REASON_COUNT; i++) {
        bool holds = active & nvidia_reasons[i].bits;
        snapshot_put(reader->tick->out, METRIC_GPU_THROTTLE_REASON,
                     GPU_LABELS_AND(&reader->device->gpu, "reason", nvidia_reasons[i].name), holds);
        is_throttled |= holds && nvidia_reasons[i].costs_speed;
    }
    nvidia_put(reader, METRIC_GPU_THROTTLED, is_throttled);
}

void nvidia_read_sensors(const struct nvidia_reader *reader)
{
    const struct nvml *nvml = reader->nvml;
    nvml_handle device = reader->device->handle;
    unsigned value = 0;
    put_reading(reader, METRIC_GPU_POWER, NVML_CALL(nvml, power_mw, device, &value), &value,
                MILLIWATTS_PER_STEP);
    put_reading(reader, METRIC_GPU_POWER_LIMIT, NVML_CALL(nvml, power_limit_mw, device, &value),
                &value, MILLIWATTS_PER_STEP);
    put_reading(reader, METRIC_GPU_CORE_CLOCK,
                NVML_CALL(nvml, clock_mhz, device, NVML_SM_CLOCK, &value), &value, 1);
    put_reading(reader, METRIC_GPU_CORE_CLOCK_MAX,
                NVML_CALL(nvml, max_clock_mhz, device, NVML_SM_CLOCK, &value), &value, 1);
    put_reading(reader, METRIC_GPU_MEMORY_CLOCK,
                NVML_CALL(nvml, clock_mhz, device, NVML_MEMORY_CLOCK, &value), &value, 1);
    read_temperatures(reader);
    read_reasons(reader);
}
