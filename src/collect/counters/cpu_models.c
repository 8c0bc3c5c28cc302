#include "collect/counters/cpu_models.h"

#include <linux/perf_event.h>

#include "base/file.h"

#define ARM_LIMITED 0x41
#define MICROSOFT 0x6D

/* x86 codes are the unit mask, then the event. The estimate's step is one cache line. */
// clang-format off
#define GENERIC(event, metric) {{PERF_TYPE_HARDWARE, {PERF_COUNT_HW_##event}}, {{METRIC_##metric, 1}}}
#define RAW(code, metric) {{PERF_TYPE_RAW, {code}}, {{METRIC_##metric, 1}}}
#define RAW_FOR_TWO(code, metric, other, weight) {{PERF_TYPE_RAW, {code}}, {{METRIC_##metric, 1}, {METRIC_##other, weight}}}

static const struct counter_group
    ipc = {{GENERIC(CPU_CYCLES, CYCLES), GENERIC(INSTRUCTIONS, INSTRUCTIONS)}},

    /* Retired loads by where they hit, and LONGEST_LAT_CACHE.MISS. */
    intel_l2 = {{RAW(0x02d1, L2_HITS), RAW(0x10d1, L2_MISSES)}},
    intel_l3 = {{RAW(0x04d1, L3_HITS), RAW(0x20d1, L3_MISSES)}},
    intel_fetches = {{RAW(0x412e, MEMORY_TRAFFIC_ESTIMATE)}},

    /* The L3's own counters need privilege, so L1 fills are counted by where they came from: this
     * core complex, another one, or memory. What the L2 prefetches passes no L1. */
    zen_l2 = {{RAW(0xf664, L2_HITS), RAW(0x0964, L2_MISSES)}},
    zen_2_fills = {{RAW(0x0243, L3_HITS), RAW(0x1043, L3_MISSES), RAW_FOR_TWO(0x4843, L3_MISSES, MEMORY_TRAFFIC_ESTIMATE, 1)}},
    zen_3_fills = {{RAW(0x0244, L3_HITS), RAW(0x1444, L3_MISSES), RAW_FOR_TWO(0x4844, L3_MISSES, MEMORY_TRAFFIC_ESTIMATE, 1)}},
    zen_prefetches = {{RAW(0x1f72, MEMORY_TRAFFIC_ESTIMATE)}},

    /* Arm counts accesses and misses, so hits are their difference. */
    arm_l2 = {{RAW(0x16, L2_HITS), RAW_FOR_TWO(0x17, L2_MISSES, L2_HITS, -1)}},
    arm_last_level = {{RAW(0x36, L3_HITS), RAW_FOR_TWO(0x37, L3_MISSES, L3_HITS, -1)}},
    arm_fetches = {{RAW(0x37, MEMORY_TRAFFIC_ESTIMATE)}};
// clang-format on

static const struct cpu_event_set event_sets[] = {
    [CPU_UNKNOWN] = {"generic", {&ipc}},
    [CPU_INTEL] = {"intel", {&ipc, &intel_l2, &intel_l3, &intel_fetches}},
    [CPU_ZEN_1] = {"zen1", {&ipc, &zen_l2}},
    [CPU_ZEN_2] = {"zen2", {&ipc, &zen_l2, &zen_2_fills, &zen_prefetches}},
    [CPU_ZEN_3] = {"zen3", {&ipc, &zen_l2, &zen_3_fills, &zen_prefetches}},
    [CPU_ZEN_4] = {"zen4", {&ipc, &zen_l2, &zen_3_fills, &zen_prefetches}},
    [CPU_ZEN_5] = {"zen5", {&ipc, &zen_l2, &zen_3_fills, &zen_prefetches}},
    [CPU_NEOVERSE] = {"neoverse", {&ipc, &arm_l2, &arm_last_level, &arm_fetches}},
};

// clang-format off
static const long intel_models[] = {
    0x3C, 0x3F, 0x45, 0x46,                   /* Haswell */
    0x3D, 0x47, 0x4F, 0x56,                   /* Broadwell */
    0x4E, 0x55, 0x5E, 0x8E, 0x9E, 0xA5, 0xA6, /* Skylake to Cooper Lake */
    0x6A, 0x6C, 0x7D, 0x7E, 0x8C, 0x8D, 0xA7, /* Ice, Tiger and Rocket Lake */
    0x8F, 0xCF, 0xAD, 0xAE,                   /* Sapphire, Emerald and Granite Rapids */
    0,
};
// clang-format on
/* N1, V1, N2, V2, V3AE, V3, N3 */
static const long neoverse_parts[] = {0xD0C, 0xD40, 0xD49, 0xD4F, 0xD83, 0xD84, 0xD8E, 0};

const struct cpu_event_set *cpu_event_set_of(enum cpu_design design)
{
    return &event_sets[design];
}

/* The first word of the first "key : value". */
static struct text field(struct text cpuinfo, const char *key)
{
    for (struct text line; text_split(&cpuinfo, '\n', &line);)
        if (text_skip_prefix(&line, key) && text_equals(text_word(&line), ":"))
            return text_word(&line);
    return (struct text){0};
}

static long number_field(struct text cpuinfo, const char *key)
{
    char number[24];
    text_copy(field(cpuinfo, key), number, sizeof number);
    return strtol(number, NULL, 0);
}

static bool is_listed(long number, const long *list)
{
    while (*list && *list != number)
        list++;
    return *list;
}

static enum cpu_design zen_design(long family, long model)
{
    if (family == 0x17)
        return model < 0x30 ? CPU_ZEN_1 : CPU_ZEN_2;
    if (family == 0x19)
        return model < 0x10 || (model >= 0x20 && model < 0x60) ? CPU_ZEN_3 : CPU_ZEN_4;
    /* Family 0x1A goes on to later designs. */
    bool is_zen_5 = model < 0x50 || (model >= 0x60 && model < 0x80);
    return family == 0x1A && is_zen_5 ? CPU_ZEN_5 : CPU_UNKNOWN;
}

static enum cpu_design cpu_design_parse(struct text cpuinfo)
{
    long family = number_field(cpuinfo, "cpu family"), model = number_field(cpuinfo, "model");
    long maker = number_field(cpuinfo, "CPU implementer");
    if (text_equals(field(cpuinfo, "vendor_id"), "AuthenticAMD"))
        return zen_design(family, model);
    if (text_equals(field(cpuinfo, "vendor_id"), "GenuineIntel"))
        return family == 6 && is_listed(model, intel_models) ? CPU_INTEL : CPU_UNKNOWN;
    bool is_neoverse = (maker == ARM_LIMITED || maker == MICROSOFT) &&
                       is_listed(number_field(cpuinfo, "CPU part"), neoverse_parts);
    return is_neoverse ? CPU_NEOVERSE : CPU_UNKNOWN;
}

/* The first cores' entries are enough, and the whole file is slow to make. */
enum cpu_design cpu_design_read(const char *root)
{
    struct buffer start = {0};
    int fd = file_open("%s/proc/cpuinfo", root);
    if (fd >= 0)
        file_reread(fd, &start);
    enum cpu_design design = cpu_design_parse(buffer_text(&start));
    file_close(&fd);
    buffer_free(&start);
    return design;
}
