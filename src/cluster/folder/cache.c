#include "cluster/folder/cache.h"

#include <pthread.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

#include "base/buffer.h"

struct entry {
    struct cached cached;
    pthread_mutex_t in_use;
    size_t users, counted_bytes;
    struct entry *prev, *next; /* while it has no users */
    UT_hash_handle hh;
    char key[];
};

struct cache {
    pthread_mutex_t lock;
    struct entry *by_key, *unused;
    size_t bytes, most_bytes;
};

struct cache *cache_new(size_t most_bytes)
{
    struct cache *cache = alloc_zeroed(1, sizeof *cache);
    pthread_mutex_init(&cache->lock, NULL);
    cache->most_bytes = most_bytes;
    return cache;
}

struct cached *cache_take(struct cache *cache, struct cache_key key)
{
    struct buffer bytes = {0};
    buffer_append(&bytes, (const uint64_t[]){key.kind, key.serial, key.variant},
                  3 * sizeof(uint64_t));
    buffer_append(&bytes, key.more.start, key.more.length);
    struct entry *entry;
    pthread_mutex_lock(&cache->lock);
    HASH_FIND(hh, cache->by_key, bytes.bytes, bytes.length, entry);
    if (!entry) {
        entry = alloc_zeroed(1, sizeof *entry + bytes.length);
        memcpy(entry->key, bytes.bytes, bytes.length);
        pthread_mutex_init(&entry->in_use, NULL);
        HASH_ADD_KEYPTR(hh, cache->by_key, entry->key, bytes.length, entry);
    } else if (!entry->users) {
        DL_DELETE(cache->unused, entry);
    }
    entry->users++;
    pthread_mutex_unlock(&cache->lock);
    buffer_free(&bytes);
    pthread_mutex_lock(&entry->in_use);
    return &entry->cached;
}

void cached_clear(struct cached *cached)
{
    if (cached->value)
        cached->destroy(cached->value);
    *cached = (struct cached){0};
}

static void forget(struct cache *cache, struct entry *entry)
{
    HASH_DEL(cache->by_key, entry);
    cache->bytes -= entry->counted_bytes;
    cached_clear(&entry->cached);
    pthread_mutex_destroy(&entry->in_use);
    free(entry);
}

static void shrink(struct cache *cache, size_t most_bytes)
{
    while (cache->bytes > most_bytes && cache->unused && cache->by_key) {
        struct entry *entry = cache->unused;
        DL_DELETE(cache->unused, entry);
        forget(cache, entry);
    }
}

void cache_give_back(struct cache *cache, struct cached *cached)
{
    struct entry *entry = (struct entry *)cached;
    pthread_mutex_lock(&cache->lock);
    cache->bytes -= entry->counted_bytes;
    entry->counted_bytes = sizeof *entry + entry->hh.keylen + cached->bytes;
    cache->bytes += entry->counted_bytes;
    pthread_mutex_unlock(&entry->in_use);
    if (!--entry->users && cached->value)
        DL_APPEND(cache->unused, entry);
    else if (!entry->users)
        forget(cache, entry);
    shrink(cache, cache->most_bytes);
    pthread_mutex_unlock(&cache->lock);
}

void cache_free(struct cache *cache)
{
    shrink(cache, 0);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}
