/* A board's counters: energy, memory errors, and traffic over NVLink and PCIe. */
#include <limits.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/gpu/nvidia_reader.h"

#define ALL_LINKS UINT_MAX

struct running_total {
    bool has_read;
    int64_t raw, total;
};

struct nvidia_totals {
    struct running_total energy, errors[2], nvlink[2];
    int64_t energy_ns, observed_ns; /* when it was last read, and the time that it covers */
    int64_t pcie_bytes[2], pcie_ns[2];
};

static const struct direction {
    enum metric_id nvlink, pcie;
    unsigned nvlink_field, pcie_field;
    int pcie_counter;
} directions[] = {
    {METRIC_GPU_NVLINK_RECEIVE, METRIC_GPU_PCIE_RECEIVE, NVML_FIELD_NVLINK_RECEIVE_KIB,
     NVML_FIELD_PCIE_RECEIVE_BYTES, NVML_PCIE_RECEIVE},
    {METRIC_GPU_NVLINK_TRANSMIT, METRIC_GPU_PCIE_TRANSMIT, NVML_FIELD_NVLINK_TRANSMIT_KIB,
     NVML_FIELD_PCIE_TRANSMIT_BYTES, NVML_PCIE_TRANSMIT},
};

/* A job's counters start at 0, so that they hold all since the first reading even if no sample
 * shows that one. A fall is a reset, and adds nothing. */
static int64_t advance(const struct nvidia_reader *reader, struct running_total *running,
                       int64_t raw)
{
    if (running->has_read || !reader->tick->env->job)
        running->total += at_least_zero(raw - running->raw);
    running->has_read = true;
    running->raw = raw;
    return running->total;
}

static bool check_wide(const struct nvidia_reader *reader, enum metric_id metric, int status,
                       const unsigned long long *value)
{
    return nvidia_check(reader, metric,
                        status == NVML_OK && *value > LLONG_MAX ? NVML_NOT_SUPPORTED : status);
}

static void read_errors(const struct nvidia_reader *reader, int kind, const char *label)
{
    unsigned long long count = 0;
    int status = NVML_CALL(reader->nvml, ecc_errors, reader->device->handle, kind,
                           NVML_ECC_SINCE_DRIVER_LOAD, &count);
    if (check_wide(reader, METRIC_GPU_ECC_ERRORS, status, &count))
        snapshot_put(reader->tick->out, METRIC_GPU_ECC_ERRORS,
                     GPU_LABELS_AND(&reader->device->gpu, "kind", label),
                     advance(reader, &reader->totals->errors[kind], (int64_t)count));
}

void nvidia_read_totals(struct nvidia_reader *reader)
{
    if (!reader->totals)
        reader->totals = alloc_zeroed(1, sizeof *reader->totals);
    struct nvidia_totals *totals = reader->totals;
    unsigned long long millijoules = 0;
    if (check_wide(reader, METRIC_GPU_ENERGY,
                   NVML_CALL(reader->nvml, energy_mj, reader->device->handle, &millijoules),
                   &millijoules)) {
        if (totals->energy.has_read && (int64_t)millijoules >= totals->energy.raw)
            totals->observed_ns += reader->tick->now_ns - totals->energy_ns;
        totals->energy_ns = reader->tick->now_ns;
        nvidia_put(reader, METRIC_GPU_ENERGY,
                   advance(reader, &totals->energy, (int64_t)millijoules));
        if (reader->tick->env->job)
            nvidia_put(reader, METRIC_GPU_OBSERVED, totals->observed_ns / NS_PER_MS);
    }
    read_errors(reader, NVML_ECC_CORRECTED, "corrected");
    read_errors(reader, NVML_ECC_UNCORRECTED, "uncorrected");
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        int64_t kib;
        if (nvidia_check(reader, directions[i].nvlink,
                         nvidia_read_field(reader, directions[i].nvlink_field, ALL_LINKS, &kib)))
            nvidia_put(reader, directions[i].nvlink, advance(reader, &totals->nvlink[i], kib));
    }
}

/* A 32-bit count can wrap many times between readings, so only a larger one is trusted. */
static bool read_pcie_count(const struct nvidia_reader *reader, size_t i)
{
    struct nvidia_totals *totals = reader->totals;
    int64_t bytes, now_ns = clock_now_ns();
    if (nvidia_read_field(reader, directions[i].pcie_field, 0, &bytes) != NVML_OK ||
        bytes <= UINT_MAX)
        return false;
    if (totals->pcie_ns[i] && bytes >= totals->pcie_bytes[i] && now_ns > totals->pcie_ns[i])
        nvidia_put(reader, directions[i].pcie,
                   (int64_t)((double)(bytes - totals->pcie_bytes[i]) / KIB * 1e9 /
                             (double)(now_ns - totals->pcie_ns[i])));
    totals->pcie_bytes[i] = bytes;
    totals->pcie_ns[i] = now_ns;
    return true;
}

void nvidia_read_pcie(struct nvidia_reader *reader)
{
    /* The last resort measures for 20 ms, which a job's start and end should not wait for. */
    bool is_awaited = (reader->tick->first || reader->tick->last) && reader->tick->env->job;
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        unsigned kib_per_second = 0;
        if (read_pcie_count(reader, i) || is_awaited)
            continue;
        int status = NVML_CALL(reader->nvml, pcie_kib_per_second, reader->device->handle,
                               directions[i].pcie_counter, &kib_per_second);
        if (nvidia_check(reader, directions[i].pcie,
                         kib_per_second == UINT_MAX ? NVML_NOT_SUPPORTED : status))
            nvidia_put(reader, directions[i].pcie, kib_per_second);
    }
}
