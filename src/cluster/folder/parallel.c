#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "cluster/folder/folder.h"

#define MAX_THREADS 8

struct round {
    char *items;
    size_t count, size;
    atomic_size_t next;
    void (*work)(void *context, void *item);
    void *context;
};

static void *take_turns(void *state)
{
    struct round *round = state;
    for (size_t i; (i = round->next++) < round->count;)
        round->work(round->context, round->items + i * round->size);
    return NULL;
}

void folder_for_each(void *items, size_t count, size_t size, bool is_parallel,
                     void (*work)(void *context, void *item), void *context)
{
    struct round round = {items, count, size, 0, work, context};
    cpu_set_t allowed;
    size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
    pthread_t helpers[MAX_THREADS - 1];
    size_t started = 0;
    while (is_parallel && started < COUNT_OF(helpers) && started + 1 < cores &&
           started + 1 < count && pthread_create(&helpers[started], NULL, take_turns, &round) == 0)
        started++;
    take_turns(&round);
    while (started)
        pthread_join(helpers[--started], NULL);
}
