/* What has been worked out from files, shared between threads, within a bound on memory. */
#pragma once

#include "base/text.h"

struct cache;

enum cached_kind {
    CACHED_DESCRIPTION,
    CACHED_SLOT_TOTALS,
    CACHED_JOB,
    CACHED_STACKS,
};

struct cache_key {
    enum cached_kind kind;
    uint64_t serial, variant; /* of the file, and whatever number tells its values apart */
    struct text more;
};

/* Whoever has taken it is its only user, and keeps `bytes` up to date. */
struct cached {
    void *value; /* NULL at first */
    size_t bytes;
    void (*destroy)(void *value);
};

struct cache *cache_new(size_t most_bytes);
/* Waits while another thread has it, so that the same work is never done twice at once. */
struct cached *cache_take(struct cache *cache, struct cache_key key);
/* Forgets it if it has no value, and then what has been unused for longest, until all fits. */
void cache_give_back(struct cache *cache, struct cached *cached);
void cached_clear(struct cached *cached);
void cache_free(struct cache *cache);
