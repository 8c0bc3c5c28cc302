#include "cluster/clickhouse/stale_hours.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

static uint32_t writer;

static void name_writer(void)
{
    uint64_t hash = hash_integer(HASH_START, (uint64_t)clock_read_ns(CLOCK_REALTIME));
    hash = hash_integer(hash_integer(hash, (uint64_t)clock_now_ns()), (uint64_t)getpid());
    writer = (uint32_t)(hash ^ hash >> 32) | 1;
}

uint32_t stale_hours_writer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_writer);
    return writer;
}

uint64_t stale_hours_new_token(void)
{
    static _Atomic uint32_t count;
    return (uint64_t)stale_hours_writer() << 32 | count++;
}
