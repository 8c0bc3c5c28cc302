#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "cluster/folder/folder.h"

#define MAX_THREADS 8

struct round {
    const struct folder_file *files;
    size_t count;
    atomic_size_t next;
    void (*work)(void *context, const struct folder_file *file);
    void *context;
};

static void *take_turns(void *state)
{
    struct round *round = state;
    for (size_t i; (i = round->next++) < round->count;)
        round->work(round->context, &round->files[i]);
    return NULL;
}

void folder_for_each(const struct folder_file *files, size_t count,
                     void (*work)(void *context, const struct folder_file *file), void *context)
{
    struct round round = {.files = files, .count = count, .work = work, .context = context};
    cpu_set_t allowed;
    size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
    pthread_t helpers[MAX_THREADS - 1];
    size_t started = 0;
    while (started < COUNT_OF(helpers) && started + 1 < cores && started + 1 < count &&
           pthread_create(&helpers[started], NULL, take_turns, &round) == 0)
        started++;
    take_turns(&round);
    while (started)
        pthread_join(helpers[--started], NULL);
}
