/* The metrics of hardware performance counters. See catalogue.h. */
#pragma once

// clang-format off
#define COUNTER_METRICS(X) \
    X(CYCLES, "cpu_cycles_total", COUNTER, "", 1, "Core cycles") \
    X(INSTRUCTIONS, "cpu_instructions_total", COUNTER, "", 1, "Instructions retired") \
    X(L2_HITS, "cpu_l2_hits_total", COUNTER, "", 1, "Requests that hit the L2 cache") \
    X(L2_MISSES, "cpu_l2_misses_total", COUNTER, "", 1, "Requests that missed the L2 cache") \
    X(L3_HITS, "cpu_l3_hits_total", COUNTER, "", 1, "Requests that hit the L3 cache") \
    X(L3_MISSES, "cpu_l3_misses_total", COUNTER, "", 1, "Requests that missed the L3 cache") \
    X(MEMORY_TRAFFIC_ESTIMATE, "memory_traffic_estimate_bytes_total", COUNTER, "bytes", 64, "Cache lines that the cores fetched from memory") \
    X(MEMORY_TRAFFIC, "memory_traffic_bytes_total", COUNTER, "bytes", 1, "Traffic of the memory controllers") \
    X(COUNTER_COVERAGE, "cpu_counter_coverage_ratio", GAUGE, "ratio", 0.01, "Share of time that the least served counter ran; the rest is scaled up") \
    /* Derived when reading, by derived.h. */ \
    X(IPC, "cpu_instructions_per_cycle", GAUGE, "", 1e-4, "Instructions retired for each core cycle") \
    X(L2_HIT_RATIO, "cpu_l2_hit_ratio", GAUGE, "ratio", 1e-4, "Share of requests that hit the L2 cache") \
    X(L3_HIT_RATIO, "cpu_l3_hit_ratio", GAUGE, "ratio", 1e-4, "Share of requests that hit the L3 cache") \
    X(MEMORY_BANDWIDTH_ESTIMATE, "memory_bandwidth_estimate_bytes_per_second", GAUGE, "bytes/s", 1, "Reads from memory, estimated from the cores' cache misses") \
    X(MEMORY_BANDWIDTH, "memory_bandwidth_bytes_per_second", GAUGE, "bytes/s", 1, "Reads and writes at the memory controllers")
// clang-format on
