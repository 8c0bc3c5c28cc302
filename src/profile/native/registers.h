/* The registers that unwinding needs, and all else that depends on the architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Registers go by their DWARF numbers. The kernel writes those of SAMPLED_REGISTERS in the order
 * of asm/perf_regs.h, and SAMPLE_POSITION says where each one is then. */
#if defined(__x86_64__)
#define IS_AARCH64 false
enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT
};
/* Written: ax bx cx dx si di bp sp ip r8-r15. DWARF: ax dx cx bx si di bp sp r8-r15 ip. */
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#define SAMPLE_POSITION(number)                                                                    \
    ((const int[]){0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8}[number])
#define CODE_ADDRESS_MASK UINT64_MAX
/* Those that a call leaves as they were: bx bp r12-r15. */
#define PRESERVED_REGISTERS UINT64_C(0xf048)
#elif defined(__aarch64__)
#define IS_AARCH64 true
enum {
    REGISTER_FP = 29,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT
};
#define SAMPLED_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)
#define SAMPLE_POSITION(number) (number)
/* Pointer authentication signs return addresses in the bits above these. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
/* Those that a call leaves as they were: x19-x29. */
#define PRESERVED_REGISTERS UINT64_C(0x3ff80000)
#else
#error "Native stacks need x86-64 or aarch64; configure with -DJOBVITALS_PROFILER=OFF"
#endif

struct registers {
    uint64_t values[REGISTER_COUNT];
};
