/* Gives each distinct run of bytes a number, counting from 0. Zero is a valid empty table. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

#define INTERN_NONE UINT32_MAX

struct intern {
    struct interned *by_key;
    ARRAY(struct interned *) by_id;
    size_t bytes; /* held in all */
};

/* The key is new if its number is what intern_count was. */
uint32_t intern_add(struct intern *table, const void *key, size_t length);
/* INTERN_NONE if the key has not been added. */
uint32_t intern_find(const struct intern *table, const void *key, size_t length);
/* The table's copy, which is aligned for integers and followed by a NUL. */
const void *intern_get(const struct intern *table, uint32_t id);
void intern_free(struct intern *table);

static inline uint32_t intern_count(const struct intern *table)
{
    return (uint32_t)table->by_id.count;
}
