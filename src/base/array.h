/* Searching an ARRAY. In a condition, `item` points to the one in hand. */
#pragma once

#include "base/alloc.h"

#define ARRAY_HAS(array, value)                                                                    \
    __extension__({                                                                                \
        size_t at_ = 0;                                                                            \
        while (at_ < (array).count && (array).items[at_] != (value))                               \
            at_++;                                                                                 \
        at_ < (array).count;                                                                       \
    })

/* The first item that meets the condition, or NULL. */
#define ARRAY_FIND(item, array, condition)                                                         \
    __extension__({                                                                                \
        __typeof__(&*(array).items) found_ = NULL;                                                 \
        EACH (item, array)                                                                         \
            if (condition) {                                                                       \
                found_ = item;                                                                     \
                break;                                                                             \
            }                                                                                      \
        found_;                                                                                    \
    })

/* Drops the items that do not meet the condition. The rest keep their order. */
#define ARRAY_KEEP(item, array, condition)                                                         \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        EACH (item, array)                                                                         \
            if (condition)                                                                         \
                (array).items[kept_++] = *item;                                                    \
        (array).count = kept_;                                                                     \
    } while (0)

/* By bisection, the index of the first item that meets the condition, or else the count. All later
 * items must meet it too. */
#define ARRAY_FIRST_WHERE(item, array, condition)                                                  \
    __extension__({                                                                                \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (array).count; low_ < high_;) {                                        \
            size_t middle_ = (low_ + high_) / 2;                                                   \
            __auto_type item = &(array).items[middle_];                                            \
            if (condition)                                                                         \
                high_ = middle_;                                                                   \
            else                                                                                   \
                low_ = middle_ + 1;                                                                \
        }                                                                                          \
        low_;                                                                                      \
    })
