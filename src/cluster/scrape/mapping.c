#include "cluster/scrape/mapping.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define PERCENT 0.01
#define MHZ 1e6

// clang-format off
#define MAP(from, to, factor, ...) {.pattern = (from), .metric = METRIC_##to, .unit = (factor), __VA_ARGS__}
#define KEEP(from, as, ...) {.pattern = (from), .metric = METRIC_COUNT, .kind = METRIC_##as, .unit = 1, __VA_ARGS__}
#define WITH(name, text) .label = (name), .value = (text)
#define PLAIN .quirk = MAPPING_PLAIN

const struct mapping mappings[] = {
    /* DCGM 4.7, which came with dcgm-exporter 4.9, renamed most fields and gave them base units.
     * Each new name stands before the old one. */
    MAP("DCGM_FI_DEV_GPU_UTIL_RATIO", GPU_UTILIZATION, 1, PLAIN),
    MAP("DCGM_FI_DEV_GPU_UTIL", GPU_UTILIZATION, PERCENT, PLAIN),
    MAP("DCGM_FI_PROF_GR_ENGINE_@(UTIL_RATIO|ACTIVE)", GPU_UTILIZATION, 1, PLAIN),
    MAP("DCGM_FI_DEV_MEMORY_UTIL_RATIO", GPU_MEMORY_BUSY, 1, PLAIN),
    MAP("DCGM_FI_DEV_MEM_COPY_UTIL", GPU_MEMORY_BUSY, PERCENT, PLAIN),
    MAP("DCGM_FI_DEV_FB_USED_BYTES", GPU_MEMORY_USED, 1, PLAIN),
    MAP("DCGM_FI_DEV_FB_USED", GPU_MEMORY_USED, MIB, PLAIN),
    KEEP("DCGM_FI_DEV_FB_FREE_BYTES", GAUGE, PLAIN),
    KEEP("DCGM_FI_DEV_FB_FREE", GAUGE, PLAIN),
    KEEP("DCGM_FI_DEV_FB_RESERVED_BYTES", GAUGE, PLAIN),
    KEEP("DCGM_FI_DEV_FB_RESERVED", GAUGE, PLAIN),
    MAP("DCGM_FI_DEV_FB_CAPACITY_BYTES", GPU_MEMORY_TOTAL, 1, PLAIN),
    MAP("DCGM_FI_DEV_FB_TOTAL", GPU_MEMORY_TOTAL, MIB, PLAIN),
    MAP("DCGM_FI_DEV_@(BOARD_POWER_WATTS|POWER_USAGE)", GPU_POWER, 1, PLAIN),
    MAP("DCGM_FI_DEV_@(BOARD_POWER_LIMIT_ENFORCED_WATTS|ENFORCED_POWER_LIMIT)", GPU_POWER_LIMIT, 1, PLAIN),
    MAP("DCGM_FI_DEV_@(BOARD_POWER_LIMIT_REQUESTED_WATTS|POWER_MGMT_LIMIT)", GPU_POWER_LIMIT, 1, PLAIN),
    MAP("DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL", GPU_ENERGY, 1, PLAIN),
    MAP("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", GPU_ENERGY, 1e-3, PLAIN),
    MAP("DCGM_FI_DEV_GPU_TEMP?(_CELSIUS)", GPU_TEMPERATURE, 1, PLAIN),
    MAP("DCGM_FI_DEV_MEMORY_TEMP?(_CELSIUS)", GPU_MEMORY_TEMPERATURE, 1, .quirk = MAPPING_ZERO_IS_ABSENT),
    MAP("DCGM_FI_DEV_SM_CLOCK_HERTZ", GPU_CORE_CLOCK, 1, PLAIN),
    MAP("DCGM_FI_DEV_SM_CLOCK", GPU_CORE_CLOCK, MHZ, PLAIN),
    MAP("DCGM_FI_DEV_SM_MAX_CLOCK_HERTZ", GPU_CORE_CLOCK_MAX, 1, PLAIN),
    MAP("DCGM_FI_DEV_MAX_SM_CLOCK", GPU_CORE_CLOCK_MAX, MHZ, PLAIN),
    MAP("DCGM_FI_DEV_MEMORY_CLOCK_HERTZ", GPU_MEMORY_CLOCK, 1, PLAIN),
    MAP("DCGM_FI_DEV_MEM_CLOCK", GPU_MEMORY_CLOCK, MHZ, PLAIN),
    MAP("DCGM_FI_DEV_CLOCKS_EVENT_REASONS", GPU_THROTTLED, 1, .quirk = MAPPING_REASON_BITS),
    MAP("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", GPU_THROTTLED, 1, .quirk = MAPPING_REASON_BITS),
    MAP("DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", GPU_ECC_ERRORS, 1, WITH("kind", "corrected")),
    MAP("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", GPU_ECC_ERRORS, 1, WITH("kind", "uncorrected")),
    /* These are rates, though dcgm-exporter has called them counters. */
    MAP("DCGM_FI_PROF_PCIE_RX_BYTES", GPU_PCIE_RECEIVE, 1, PLAIN),
    MAP("DCGM_FI_PROF_PCIE_TX_BYTES", GPU_PCIE_TRANSMIT, 1, PLAIN),
    MAP("DCGM_FI_DEV_PCIE_RX_THROUGHPUT", GPU_PCIE_RECEIVE, KIB, PLAIN),
    MAP("DCGM_FI_DEV_PCIE_TX_THROUGHPUT", GPU_PCIE_TRANSMIT, KIB, PLAIN),
    KEEP("DCGM_FI_PROF_NVLINK_RX_BYTES", GAUGE, PLAIN),
    KEEP("DCGM_FI_PROF_NVLINK_TX_BYTES", GAUGE, PLAIN),
    MAP("DCGM_FI_PROF_SM_@(UTIL_RATIO|ACTIVE)", GPU_SM_ACTIVITY, 1, PLAIN),
    MAP("DCGM_FI_PROF_SM_OCCUPANCY?(_RATIO)", GPU_SM_OCCUPANCY, 1, PLAIN),
    MAP("DCGM_FI_PROF_@(TENSOR_UTIL_RATIO|PIPE_TENSOR_ACTIVE)", GPU_TENSOR_ACTIVITY, 1, PLAIN),
    MAP("DCGM_FI_PROF_@(FP64_UTIL_RATIO|PIPE_FP64_ACTIVE)", GPU_PIPE_ACTIVITY, 1, WITH("pipe", "fp64")),
    MAP("DCGM_FI_PROF_@(FP32_UTIL_RATIO|PIPE_FP32_ACTIVE)", GPU_PIPE_ACTIVITY, 1, WITH("pipe", "fp32")),
    MAP("DCGM_FI_PROF_@(FP16_UTIL_RATIO|PIPE_FP16_ACTIVE)", GPU_PIPE_ACTIVITY, 1, WITH("pipe", "fp16")),
    MAP("DCGM_FI_PROF_DRAM_@(UTIL_RATIO|ACTIVE)", GPU_DRAM_BANDWIDTH, 1, PLAIN),

    /* PCM declares no types. */
    MAP("Instructions_Retired_Any", INSTRUCTIONS, 1, PLAIN),
    MAP("Clock_Unhalted_Thread", CYCLES, 1, PLAIN),
    MAP("L2_Cache_Hits", L2_HITS, 1, PLAIN),
    MAP("L2_Cache_Misses", L2_MISSES, 1, PLAIN),
    MAP("L3_Cache_Hits", L3_HITS, 1, PLAIN),
    MAP("L3_Cache_Misses", L3_MISSES, 1, PLAIN),
    MAP("DRAM_Reads", MEMORY_TRAFFIC, 1, WITH("direction", "read")),
    MAP("DRAM_Writes", MEMORY_TRAFFIC, 1, WITH("direction", "write")),
    MAP("Package_Joules_Consumed", RAPL_PACKAGE, 1, .quirk = MAPPING_BY_SOCKET),
    MAP("DRAM_Joules_Consumed", RAPL_DRAM, 1, .quirk = MAPPING_BY_SOCKET),
    MAP("PP0_Joules_Consumed", RAPL_CORE, 1, .quirk = MAPPING_BY_SOCKET),
    MAP("PP1_Joules_Consumed", RAPL_UNCORE, 1, .quirk = MAPPING_BY_SOCKET),
    KEEP("Thermal_Headroom", GAUGE, .quirk = MAPPING_BY_SOCKET),
    KEEP("OS_ID", GAUGE, .quirk = MAPPING_DROPPED),
    KEEP("@(Clock_Unhalted_Ref|Invariant_TSC|SMI_Count|RawCStateResidency)", COUNTER, PLAIN),
    KEEP("@(Local|Remote)_Memory_Bandwidth", COUNTER, PLAIN),
    KEEP("@(Persistent_Memory|Embedded_DRAM)_@(Reads|Writes)", COUNTER, PLAIN),
    KEEP("Memory_Controller_??_Requests", COUNTER, PLAIN),
    KEEP("NM_@(Hits|Misses|Miss_Bw)", COUNTER, PLAIN),
    KEEP("PCIe_@(Read|Write)_Bytes", COUNTER, PLAIN),
    KEEP("CXL_Write_@(Cache|Mem)", COUNTER, PLAIN),
    KEEP("@(Incoming|Outgoing)_Data_*Traffic_On_Link_*", COUNTER, PLAIN),

    /* Nor does node_exporter for these. */
    KEEP("node_vmstat_nr_*", GAUGE, PLAIN),
    KEEP("node_vmstat_*", COUNTER, PLAIN),
    KEEP("node_netstat_*_@(CurrEstab|Forwarding)", GAUGE, PLAIN),
    KEEP("node_netstat_*", COUNTER, PLAIN),
};
// clang-format on

const size_t mapping_count = COUNT_OF(mappings);

/* Extended patterns are slow. Those that start with a choice are all PCM's, which has capitals. */
static bool may_match(const char *pattern, const char *name)
{
    return *pattern == '@'
               ? isupper((unsigned char)*name)
               : *pattern == *name && strncmp(pattern, name, strcspn(pattern, "*?@")) == 0;
}

const struct mapping *mapping_find(const char *name)
{
    for (const struct mapping *row = mappings; row < mappings + mapping_count; row++)
        if (may_match(row->pattern, name) && fnmatch(row->pattern, name, FNM_EXTMATCH) == 0)
            return row;
    return NULL;
}

struct scraped mapping_apply(const struct mapping *row, struct scraped_value value)
{
    value.kind = metric_catalogue[row->metric].kind;
    value.unit = row->unit;
    value.is_of_node = true;
    return (struct scraped){.name = metric_catalogue[row->metric].name, .value = value};
}

/* node_exporter does not say which devices are hardware, so their usual names must do. */
bool mapping_is_stacked(const struct scraped *sample)
{
    const char *pattern =
        fnmatch("node_disk_*", sample->name, 0) == 0 ? "@(dm-|md|loop|zram|bcache)*"
        : fnmatch("node_network_*", sample->name, 0) == 0
            ? "@(lo|*.*|@(veth|docker|br|virbr|bond|team|tun|tap|cni|cali|flannel|vxlan|wg)*)"
            : NULL;
    const char *device = pattern ? scraped_label(sample->labels, "device") : NULL;
    return device && fnmatch(pattern, device, FNM_EXTMATCH) == 0;
}
