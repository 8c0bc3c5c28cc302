/* Allocations that are freed together, so that structs which point into them can be copied. */
#pragma once

#include "base/alloc.h"

/* Zero is a valid empty pool. */
struct pool {
    ARRAY(void *) blocks;
};

/* Takes over what malloc gave, and returns it. */
static inline void *pool_keep(struct pool *pool, void *block)
{
    return block ? *ARRAY_ADD(pool->blocks) = block : NULL;
}

/* A copy; NULL for NULL. */
static inline const char *pool_string(struct pool *pool, const char *string)
{
    return string ? pool_keep(pool, alloc_string(string)) : NULL;
}

#define pool_format(pool, ...) ((const char *)pool_keep(pool, alloc_format(__VA_ARGS__)))

static inline void pool_free(struct pool *pool)
{
    EACH (block, pool->blocks)
        free(*block);
    free(pool->blocks.items);
    *pool = (struct pool){0};
}
