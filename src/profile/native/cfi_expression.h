/* Evaluates the DWARF expressions of unwind rules over a sampled thread. */
#pragma once

#include "base/text.h"
#include "profile/native/elfutils.h"
#include "profile/native/registers.h"

struct cfi_context {
    struct registers registers; /* of the frame being left */
    uint64_t cfa;               /* its canonical frame address, once known */
    uint64_t stack_address;
    struct text stack;
};

struct cfi_result {
    uint64_t number;
    bool is_value; /* and not the address of the value */
};

/* False outside the copy of the stack. */
bool cfi_read_stack(const struct cfi_context *context, uint64_t address, uint64_t *out);
/* False for what unwind rules have no use for, such as branches. */
bool cfi_evaluate(const struct cfi_context *context, const Dwarf_Op *operations, size_t count,
                  struct cfi_result *out);
