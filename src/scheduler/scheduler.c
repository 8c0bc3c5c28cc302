#include "scheduler/scheduler.h"

#include <string.h>

extern const struct scheduler slurm_scheduler;

const struct scheduler *const schedulers[] = {&slurm_scheduler, NULL};

const struct scheduler *scheduler_find(const char *key)
{
    const struct scheduler *const *each = schedulers;
    while (*each && strcmp((*each)->key, key) != 0)
        each++;
    return *each;
}
