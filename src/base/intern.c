#include "base/intern.h"

#include <string.h>
#include <uthash.h>

struct interned {
    UT_hash_handle hh;
    uint32_t id;
    uint64_t key[];
};

uint32_t intern_find(const struct intern *table, const void *key, size_t length)
{
    const struct interned *entry;
    HASH_FIND(hh, table->by_key, key, length, entry);
    return entry ? entry->id : INTERN_NONE;
}

uint32_t intern_add(struct intern *table, const void *key, size_t length)
{
    uint32_t known = intern_find(table, key, length);
    if (known != INTERN_NONE)
        return known;
    struct interned *entry = alloc_zeroed(1, sizeof *entry + length + 1);
    memcpy(entry->key, key, length);
    entry->id = intern_count(table);
    *ARRAY_ADD(table->by_id) = entry;
    HASH_ADD_KEYPTR(hh, table->by_key, entry->key, length, entry);
    table->bytes += sizeof *entry + length;
    return entry->id;
}

const void *intern_get(const struct intern *table, uint32_t id)
{
    return table->by_id.items[id]->key;
}

void intern_free(struct intern *table)
{
    HASH_CLEAR(hh, table->by_key);
    EACH (entry, table->by_id)
        free(*entry);
    free(table->by_id.items);
    *table = (struct intern){0};
}
