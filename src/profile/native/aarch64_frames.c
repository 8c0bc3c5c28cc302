#include "profile/native/aarch64_frames.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

/* The kernel's struct rt_sigframe has a siginfo_t, and then a ucontext_t. That has x0 to x30, the
 * stack pointer and the program counter in a row. */
#define SAVED_REGISTERS_OFFSET (128 + 184)
#define LINK_REGISTER 30

/* In our own vDSO, which is that of every 64-bit process. */
static uint64_t find_signal_return_offset(void)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *address = vdso ? dlvsym(vdso, "__kernel_rt_sigreturn", "LINUX_2.6.39") : NULL;
    return address ? (uintptr_t)address - getauxval(AT_SYSINFO_EHDR) : UINT64_MAX;
}

bool aarch64_is_signal_return(const struct mapping *mapping, uint64_t address)
{
    static _Atomic uint64_t offset;
    if (!IS_AARCH64 || strcmp(module_name(mapping->module), MAPPED_FILE_VDSO) != 0)
        return false;
    if (!offset)
        offset = find_signal_return_offset();
    /* It has two instructions. */
    uint64_t given = address - mapping->start;
    return given >= offset && given - offset < 8;
}

bool aarch64_step_to_interrupted(struct cfi_context *context)
{
    uint64_t *values = context->registers.values,
             saved = values[REGISTER_SP] + SAVED_REGISTERS_OFFSET;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (!cfi_read_stack(context, saved + number * sizeof *values, &values[number]))
            return false;
    return IS_AARCH64;
}

bool aarch64_unsaved_return_address(const struct cfi_context *context, uint64_t *out)
{
    const uint64_t *values = context->registers.values;
    uint64_t saved;
    *out = values[IS_AARCH64 ? LINK_REGISTER : 0] & CODE_ADDRESS_MASK;
    return IS_AARCH64 && !(cfi_read_stack(context, values[REGISTER_FP] + sizeof saved, &saved) &&
                           (saved & CODE_ADDRESS_MASK) == *out);
}

/* How far below the canonical frame address a register is saved. 0 if it is not. */
static uint64_t depth_of(Dwarf_Frame *rules, int number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    struct cfi_result place;
    bool is_saved = elfutils.dwarf_frame_register(rules, number, room, &operations, &count) == 0 &&
                    count && cfi_evaluate(&(struct cfi_context){0}, operations, count, &place) &&
                    !place.is_value;
    return is_saved ? -place.number : 0;
}

bool aarch64_cfa_from_frame_pointer(const struct cfi_context *context, Dwarf_Frame *rules,
                                    uint64_t *out)
{
    if (!IS_AARCH64)
        return false;
    uint64_t depth = depth_of(rules, REGISTER_FP), record = context->registers.values[REGISTER_FP],
             word;
    /* A function without a frame pointer may save that register too, and use it for anything. */
    if (depth != depth_of(rules, LINK_REGISTER) + sizeof word || record + depth < context->cfa ||
        !cfi_read_stack(context, record, &word))
        return false;
    *out = record + depth;
    return true;
}
