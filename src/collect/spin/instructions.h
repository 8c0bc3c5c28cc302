/* Reads the x86-64 instructions around a sampled address. That finds the waits which have no name,
 * as in a stripped or just-in-time compiled program. The bytes may be anything. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The sampled instruction starts in the middle. */
#define CODE_WINDOW_BYTES 192
#define CODE_WINDOW_MIDDLE (CODE_WINDOW_BYTES / 2)

struct code_window {
    uint8_t bytes[CODE_WINDOW_BYTES];
};

#define KNOWN_REGISTERS 8

struct sampled_registers {
    uint64_t general[KNOWN_REGISTERS]; /* rax to rdi, as instructions number them */
    uint64_t flags;
};

/* Whether it is in a loop with `pause`, in one that only another thread can end, or in one whose
 * atomic operation has just failed. */
bool instructions_spin(const struct code_window *code, const struct sampled_registers *registers);
/* The number of the system call that it follows; -1 if that is no constant. */
int instructions_call_number(const struct code_window *code);
