/* uthash, with what it lacks. */
#pragma once

#include <uthash.h>

/* Empties the table, and then points `item` to each former member, which the body frees. */
#define HASH_DRAIN(item, head)                                                                     \
    for (__typeof__(head) item = (head), next_##item = __extension__({                             \
                                             HASH_CLEAR(hh, head);                                 \
                                             item;                                                 \
                                         });                                                       \
         item && (next_##item = item->hh.next, 1); item = next_##item)
