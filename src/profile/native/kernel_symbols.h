/* The names of the kernel's functions, from /proc/kallsyms. */
#pragma once

#include "base/buffer.h"
#include "profile/native/spans.h"
#include "profile/stack.h"

/* Zero is a valid empty one. */
struct kernel_symbols {
    struct buffer text;
    span_list functions;
    uint64_t base;
};

/* It stays empty where kernel.kptr_restrict hides the addresses. */
void kernel_symbols_read(struct kernel_symbols *out, const char *root);
/* Its offset is from _stext, which keeps the kernel's random base out of recordings. */
struct frame kernel_symbols_frame(const struct kernel_symbols *symbols, uint64_t address);
void kernel_symbols_free(struct kernel_symbols *symbols);
