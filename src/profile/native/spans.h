/* A table of address ranges, to find the one that holds an address. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct span {
    uint64_t start, end;
    union {
        const char *name;
        uint64_t number;
    };
};

typedef ARRAY(struct span) span_list;

void spans_sort(span_list *spans);
/* In a sorted list, the last one that starts at or before the address, if it reaches it. */
const struct span *spans_find(const span_list *spans, uint64_t address);
